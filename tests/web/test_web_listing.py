"""The order of images, the timeline, and the kept thumbnails."""

import ntpath
import os
import shutil
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir_index import Collection
from cbir_index.browsing import listing
from cbir_index.browsing.listing import natural_key
from cbir_index.browsing.thumbnails import Thumbnails
from cbir_index.errors import ImageError
from cbir_index.media import paths
from cbir_index.web.routes import overviews
from cbir_index.web.service import Service
from tools.samples.drawing import draw


def kept(collection):
    return list(Path(collection.path, "thumbnails").glob("*"))


def test_names_sort_as_people_count():
    names = ["a.jpg", "a copy.jpg", "A2.jpg", "a010.jpg", "a11.jpg", "été.jpg", "f.jpg"]
    assert sorted({*names}, key=natural_key) == names


@given(st.lists(st.tuples(st.integers(0, 10**30), st.integers(0, 99))))
def test_numbers_sort_by_value(pairs):
    assert sorted(pairs, key=lambda pair: natural_key("IMG_{}-{}.jpg".format(*pair))) == sorted(
        pairs
    )


def test_the_timeline_agrees_with_sql(empty, tagged, library):
    empty.index(tagged, library / "city")
    for folder in empty.folders():
        query = "select strftime(taken_at, '%Y-%m') as month from images where starts_with(path, ?)"
        months = [row["month"] for row in empty.sql(query + " order by 1 desc", [folder.path])]
        timeline = empty.timeline(folder.folder_id)
        assert [(each.month, each.images) for each in timeline] == [*Counter(months).items()]
        images = empty.browse(folder.folder_id, by="date").images
        assert [each.taken_at and f"{each.taken_at:%Y-%m}" for each in images] == months
        found = empty.browse(folder.folder_id, by="date", start_at=images[7].image_id)
        assert (found.offset, found.images) == (7, images[7:])


def test_thumbnails_are_private_outlast_a_restart_and_leave_with_their_images(own):
    collection, photos = own
    first, second, third = collection.browse(limit=3).images
    drawn = [collection.thumbnail(each.image_id) for each in (first, second, third)]
    assert {
        path.stat().st_mode & 0o077 for path in (*kept(collection), kept(collection)[0].parent)
    } == {0}
    os.remove(first.path)
    with Collection(collection.path) as restarted:
        assert restarted.thumbnail(first.image_id) == drawn[0]
        restarted.remove(second.path)
        assert {path.read_bytes() for path in kept(collection)} == {drawn[0], drawn[2]}
        restarted.index(photos)
        assert [path.read_bytes() for path in kept(collection)] == [drawn[2]]
        assert restarted.check().ok


def test_a_changed_file_or_a_cut_thumbnail_is_not_served_for_good(own):
    collection, photos = own
    first, second = collection.browse(limit=2).images
    shutil.copy2(first.path, photos / "saved")
    draw("forest", 1).save(first.path)
    assert collection.thumbnail(first.image_id) and not kept(collection)

    whole = collection.thumbnail(second.image_id)
    kept(collection)[0].write_bytes(whole[:100])
    assert collection.thumbnail(second.image_id) == whole
    os.remove(second.path)
    with pytest.raises(ImageError):
        collection.thumbnail(second.image_id, side=1600)


def test_those_used_longest_ago_make_room(tmp_path):
    thumbnails, jpeg = Thumbnails(str(tmp_path), budget=1000), bytes(98) + b"\xff\xd9"
    paths = [thumbnails.path(f"{number:032x}", 400, None) for number in range(30)]
    for number, path in enumerate(paths):
        thumbnails.put(path, jpeg)
        os.utime(path, (number, number))
        assert thumbnails.get(paths[0]) == jpeg
        assert sum(each.stat().st_size for each in path.parent.iterdir()) <= 1000
    assert [path.exists() for path in paths[1:]] == sorted(path.exists() for path in paths[1:])
    assert paths[-7].exists()


def test_the_folders_of_several_windows_drives(monkeypatch):
    files = [r"D:\a.jpg", r"C:\Users\me\b.jpg", r"\\nas\photos\2021\c.jpg", r"D:\card\d.jpg"]
    for module in (listing, paths):
        monkeypatch.setattr(module, "os", SimpleNamespace(path=ntpath, sep="\\"))
    monkeypatch.setattr(paths, "WINDOWS", True)

    def folders(some):
        snapshot = SimpleNamespace(live=[True] * len(some), paths=lambda rows: some)
        found = listing.Listing(snapshot).folders()
        names = {each.folder_id: each.path for each in found}
        return {each.path: (names.get(each.parent_id), each.images) for each in found}

    assert folders(files) == {
        "": (None, 4),
        r"C:\Users\me": ("", 1),
        "D:\\": ("", 2),
        r"D:\card": ("D:\\", 1),
        r"\\nas\photos\2021": ("", 1),
    }
    assert folders(files[1:2]) == {r"C:\Users\me": (None, 1)}


def test_kept_images_are_missing_in_every_view(own):
    collection, photos = own
    collection.index(photos / "city")
    collection.select(collection.search(photos / "city/city-1.jpg").search_id, 1)
    away = {str(each) for each in (photos / "city").iterdir()}
    shutil.rmtree(photos / "city")
    (photos / "city").mkdir()
    assert not collection.index().removed and collection.info().missing == len(away)
    assert {each.path for each in collection.browse(limit=99).images if each.missing} == away
    result = collection.search(draw("city", 77), 99)
    assert {each.path for each in result.hits if each.missing} == away
    assert result._repr_html_().count("<span>missing</span>") == len(away)
    service = Service(collection.path)
    groups = overviews._groups(service, 2)
    assert {each["path"] for one in groups for each in one["images"] if each["missing"]} == away
    sections = overviews._sections(service)
    shown = [row for each in sections for row in each["rows"] if "image_id" in row]
    assert shown and all(row["missing"] == (row["path"] in away) for row in shown)
