import shutil

import pytest

from cbir_index import Collection
from tools.samples.drawing import draw
from tools.samples.writing import lettered

NOTES = {
    "plate": ["Parked at level 3", "RE16 TGK"],
    "invoice": ["Invoice INV-2024-0117", "Total 1,250.00"],
    "misread": ["Invoxce of Mar gare t", "Total recall"],
    "formula": ["=SUM(A1:A9)", "<b>bold</b>"],
    "secret": ["Password quixotry"],
}


@pytest.fixture(scope="session")
def notes(tmp_path_factory):
    """A picture for each of `NOTES`, whose name tells nothing, and one without writing."""
    folder = tmp_path_factory.mktemp("lettered")
    paths = {name: folder / f"{number}.png" for number, name in enumerate([*NOTES, "beach"])}
    for name, lines in NOTES.items():
        lettered(lines, (340, 130)).save(paths[name])
    draw("beach", 1, (240, 160)).save(paths["beach"])
    return paths


@pytest.fixture(scope="session")
def read_once(notes, tmp_path_factory):
    with Collection(tmp_path_factory.mktemp("read") / "once.cbir") as collection:
        collection.index(notes["plate"].parent, ocr=True)
    return collection.path


@pytest.fixture
def read(empty, read_once):
    shutil.copytree(read_once, empty.path)
    return empty
