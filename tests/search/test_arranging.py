"""`diverse=`, `sort=`, the filters by camera and rating, and the links of a contact sheet."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from cbir_index import Collection
from cbir_index.arrays import unit_length
from cbir_index.errors import UsageError
from cbir_index.search.stages import diversity
from tools.samples.drawing import SCENES, draw
from tools.samples.media import exif_block

CAMERAS = ("Phone 12", "Phone 12 Pro", "Box")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Four of each scene, taken in the years of their numbers; and a burst with two copies."""
    folder = tmp_path_factory.mktemp("photos")

    def save(image, name, number, second=0, day=1):
        taken = f"{2020 + number}:01:{day:02} 12:00:{second:02}"
        exif = exif_block({272: CAMERAS[number % 3], 18246: number}, {36867: taken})
        image.save(folder / f"{name}.jpg", exif=exif)

    for day, scene in enumerate(SCENES, 1):
        for number in range(4):
            save(draw(scene, number, (240, 160)), f"{scene}-{number}", number, day=day)
    shot = draw("city", 9, (240, 160))
    for step in range(3):
        save(shot.crop((8 * step, 0, 216 + 8 * step, 160)), f"burst-{step}", 0, step, day=20)
    shutil.copy(folder / "burst-0.jpg", folder / "burst-copy.jpg")
    shot.crop((0, 0, 216, 160)).resize((162, 120)).save(folder / "burst-small.jpg")
    with Collection(folder / ".cbir") as collection:
        collection.index(folder)
        yield collection, folder


def names(result):
    return [Path(hit.path).stem for hit in result]


def test_copies_and_bursts_take_one_place(photos):
    collection, query = photos[0], draw("city", 9, (240, 160))
    plain = names(collection.search(query, k=29))
    assert all(name.startswith("burst") for name in plain[:5])
    found = collection.search(query, k=8, diverse=True)
    assert [name for name in names(found) if name.startswith("burst")] == plain[:1]
    assert (len(found), names(found)) == (8, [name for name in plain if name in names(found)])
    assert names(collection.search(refine=found.search_id, k=8)) == names(found)


def test_without_a_query_the_picks_cover_the_images(photos):
    collection = photos[0]
    picks = collection.search(k=7, diverse=True)
    assert {name.split("-")[0].replace("burst", "city") for name in names(picks)} == {*SCENES}
    assert (len(picks), sum(hit.score for hit in picks)) == (7, pytest.approx(1))
    assert sum("burst" in name for name in names(collection.search(k=99, diverse=True))) == 1
    assert {x[-1] for x in names(collection.search(k=3, diverse=True, rating=3))} == {"3"}
    assert not collection.search(diverse=True, rating=5).hits


def test_many_groups_are_found_in_two_steps(monkeypatch):
    monkeypatch.setattr(diversity, "_MOST_GROUPS", 10)
    random = np.random.default_rng(0)
    vectors = np.repeat(random.normal(size=(30, 32)), 8, 0) + random.normal(0, 0.05, (240, 32))
    groups = diversity._groups(unit_length(vectors.astype(np.float32)), 30).reshape(30, 8)
    assert (groups == groups[:, :1]).all()
    assert sorted(groups[:, 0]) == [*range(30)]


def test_sorting_by_date_keeps_the_hits_and_their_ranks_can_be_marked(photos):
    collection, query = photos[0], draw("city", 9, (240, 160))
    by_date = collection.search(query, k=9, sort="date", feedback=False)
    assert sorted(names(by_date)) == sorted(names(collection.search(query, k=9, feedback=False)))
    *dates, undated = [hit.taken_at for hit in by_date]
    assert (dates, undated) == (sorted(dates, reverse=True), None)
    assert collection.select(by_date.search_id, 2, undo=True)[0].path == by_date.hits[1].path
    assert {name[-1] for name in names(collection.search(k=6, sort="date"))} == {"3"}
    with pytest.raises(UsageError, match="must be date"):
        collection.search(sort="size")


@pytest.mark.parametrize(
    ("flags", "condition"),
    [
        (["--camera", "phone 12"], "camera = 'Phone 12'"),
        (["--camera", "PHONE"], "camera like 'Phone%'"),
        (["--rating", 0], "rating >= 0"),
        (["--rating", 2, "--camera", "box"], "rating >= 2 and camera = 'Box'"),
    ],
)
def test_camera_and_rating(photos, cbir, flags, condition):
    collection = photos[0]
    found = cbir("search", *flags, "-k", 99, "-c", collection.path, "--format", "paths").out
    rows = collection.sql(f"select path from images where {condition}")
    assert sorted(found.splitlines()) == sorted(row["path"] for row in rows) != []


def test_a_contact_sheet_links_to_the_originals(photos, cbir, tmp_path):
    (collection, folder), sheet = photos, tmp_path / "hits.html"
    cbir("search", "--rating", 3, "--html", sheet, "-c", collection.path)
    assert f'<a href="{(folder / "city-3.jpg").as_uri()}"><img' in sheet.read_text()
