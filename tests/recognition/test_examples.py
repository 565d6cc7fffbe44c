"""Listing, replacing and dropping examples, and lessons of several boxes."""

import io
from pathlib import Path

import pytest
from PIL import Image
from toy_scenes import GRASS, SAND, SKY, bands, surface

from cbir_index.errors import NotFoundError, UsageError
from cbir_index.recognition.examples import reading
from cbir_index.recognition.results import Label

TOP, BOTTOM = (0, 0, 240, 90), (0, 90, 240, 90)


def test_several_boxes_come_from_one_decode_and_are_stored_whole_or_not_at_all(empty, monkeypatch):
    decodes, load = [], reading.load_picture
    monkeypatch.setattr(reading, "load_picture", lambda image: decodes.append(1) or load(image))
    report = empty.teach("concept", "sky", surface(SKY), box=[TOP, BOTTOM, TOP])
    assert (report.added, report.unchanged, len(decodes)) == (2, 1, 1)
    for wrong in ((500, 0, 9, 9), (1, 2, 3)):
        with pytest.raises(UsageError):
            empty.teach("concept", "grass", surface(GRASS), box=[TOP, wrong])
    assert [each.box for each in empty.examples()] == [(0, 0, 1, 0.5), (0, 0.5, 1, 0.5)]


def test_a_second_concept_replaces_the_first_in_the_same_region_only(empty):
    view = bands(SKY, GRASS)
    empty.teach("concept", "sea", view, box=[TOP, BOTTOM])
    empty.teach("object", "cloud", view, box=TOP)
    report = empty.teach("concept", "sky", view, box=(4, 2, 236, 86))
    assert (report.added, report.replaced) == (1, 1)
    assert report.notices == ["sky replaces sea in 1 region"]
    assert empty.teach("concept", "grass", view, box=BOTTOM).replaced == 1
    assert empty.teach("concept", "haze", view, box=(0, 0, 30, 30)).replaced == 0
    assert [each.label for each in empty.labels()] == ["grass", "haze", "sky", "cloud"]


def test_one_example_is_forgotten_with_its_picture_and_its_effect(empty):
    empty.teach("concept", "sky", [surface(SKY), surface(SAND)])
    assert empty.recognize(surface(SAND, seed=3)).concepts == {"sky": 100}
    right, wrong = empty.examples("sky")
    png = empty.example_picture(wrong.id)
    assert Image.open(io.BytesIO(png)).tobytes() == surface(SAND).tobytes()
    assert empty.forget(example=wrong.id).removed == 1
    assert empty.examples() == [right] and empty.recognize(surface(SAND, seed=3)).concepts == {}
    files = [each for each in Path(empty.path).iterdir() if each.is_file()]
    assert not any(png[100:200] in each.read_bytes() for each in files)
    empty.teach("concept", "sand", surface(SAND))
    assert empty.examples("sand")[0].id > wrong.id


def test_a_wrong_id_forgets_nothing(empty):
    empty.teach("concept", "sky", surface(SKY))
    empty.teach("concept", "sand", surface(SAND))
    for error, label, example in (
        (NotFoundError, None, [1, 7]),
        (NotFoundError, "sand", 1),
        (UsageError, None, "first"),
        (UsageError, None, 10**30),
        (UsageError, None, []),
    ):
        with pytest.raises(error):
            empty.forget(label, example=example)
    assert empty.labels() == [Label("concept", "sand", 1), Label("concept", "sky", 1)]


def test_the_commands(cbir, tmp_path):
    view = tmp_path / "view.png"
    Image.fromarray(bands(SKY, GRASS)).save(view)
    cbir("teach", "concept", "sky", view, "--box", "0,0,240,90", "--box", "0,90,240,90")
    outcome = cbir("teach", "concept", "grass", view, "--box", "0,90,240,90")
    assert outcome.out == "Examples: 1 added, 0 unchanged, 1 replaced\n"
    assert "grass replaces sky" in outcome.err
    [grass] = cbir("examples", "grass", "--format", "json").json
    assert (grass["source"], grass["box"]) == (str(view), [0, 0.5, 1, 0.5])
    assert cbir("examples", "--format", "paths").out == f"{view}\n" * 2
    assert cbir("forget", "--example", grass["id"]).out == "Examples: 1 removed\n"
    assert [line.split()[2] for line in cbir("examples").out.splitlines()] == ["label", "sky"]
    assert (cbir("examples", "grass").status, cbir("forget").status) == (1, 2)
