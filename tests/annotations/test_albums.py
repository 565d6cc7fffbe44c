"""Albums: what they hold after each thing that can happen to a library or to its collection."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from cbir_index import Collection
from cbir_index.errors import NotFoundError, UsageError
from tools.samples.drawing import draw, draw_library


@pytest.fixture
def library(tmp_path):
    draw_library(tmp_path / "library", 2, size=(160, 120))
    return tmp_path / "library"


def held(collection, album="Book"):
    """The names in an album, on which the list, the filter, typed words and SQL must agree."""
    paths = [each.path for each in collection.album(album).images]
    found = collection.search(album=album, k=100, record=False)
    rows = collection.sql(
        "select path from albums join images using (image_id) where album = ?", [album]
    )
    assert sorted(paths) == sorted(x.path for x in found) == sorted(x["path"] for x in rows)
    named = collection.search(text=f'"{album}"', k=100, record=False)
    assert sorted(paths) == sorted(x.path for x in named if "album" in x.matched)
    assert {each.name: each.images for each in collection.album_list()}[album] == len(paths)
    return [Path(each).name for each in paths]


def test_the_commands(indexed, library, cbir):
    hits = cbir("search", library / "city/city-1.jpg", "--format", "json").json["hits"]
    names = [Path(hit["path"]).name for hit in hits]
    assert cbir("album", "add", "Book", "--search", "last", "--ranks", "2-4,1").status == 0
    assert held(indexed) == [*names[1:4], names[0]]
    again = cbir("-c", indexed.path, "album", "add", "BOOK ", hits[0]["path"], "--format", "json")
    assert again.json == {"album": "Book", "changed": [], "images": 4, "notices": []}
    cbir("album", "remove", "book", hits[1]["path"], hits[2]["path"])
    assert held(indexed) == [names[3], names[0]]
    assert cbir("album", "show", "Book", "--format", "paths").out.split() == [
        hits[3]["path"],
        hits[0]["path"],
    ]
    like = cbir("search", library / "city/city-1.jpg", "--album", "Book", "--format", "json").json
    assert [hit["path"] for hit in like["hits"]] == [hits[0]["path"], hits[3]["path"]]

    cbir("album", "add", "Sea", library / "beach")
    assert "already" in cbir("album", "rename", "Sea", "book").err
    cbir("album", "rename", "Sea", "Meer'; --")
    assert held(indexed, "Meer'; --") == ["beach-1.jpg", "beach-2.jpg"]
    cbir("album", "empty", "Meer'; --")
    cbir("album", "delete", "Book")
    [left] = cbir("album", "list", "--format", "json").json
    assert (left["name"], left["images"], indexed.sql("from albums")) == ("Meer'; --", 0, [])
    assert "no album 'Book'" in cbir("search", "--album", "Book").err
    assert indexed.info().images == 12


def test_bad_input_changes_nothing(indexed, library):
    good, search = library / "city/city-1.jpg", indexed.search(library / "city/city-1.jpg", k=3)
    for name in ("", " ", "a\nb", "\udcff", "x" * 201, None):
        with pytest.raises(UsageError):
            indexed.album_add(name, good)
    for ranks in ("3-1", "1-", "a", "1-999999999", [1.5]):
        with pytest.raises(UsageError):
            indexed.album_add("Book", search=search.search_id, ranks=ranks)
    for wrong in (library / "none.jpg", 999):
        with pytest.raises(NotFoundError):
            indexed.album_add("Book", good, wrong)
    with pytest.raises(NotFoundError, match="no rank 4"):
        indexed.album_add("Book", search=search.search_id, ranks="1-4")
    with pytest.raises(UsageError):
        indexed.album_add("Book", good, ranks="1")
    assert indexed.album_list() == []
    assert [each.rank for each in indexed.select(search.search_id, "1-2", "3")] == [1, 2, 3]


def test_albums_follow_moves_edits_and_absences(indexed, library, tmp_path):
    moved, edited, away = (library / f"{x}/{x}-1.jpg" for x in ("beach", "city", "forest"))
    indexed.album_add("Book", moved, edited, away)
    moved.rename(library / "moved.jpg")
    draw("city", 77, (160, 120)).save(edited)
    away.rename(tmp_path / "away.jpg")
    indexed.index()
    assert held(indexed) == ["moved.jpg", "city-1.jpg"]
    assert indexed.album_list()[0].absent == 1
    (tmp_path / "away.jpg").rename(library / "back.jpg")
    indexed.index()
    assert held(indexed) == ["moved.jpg", "city-1.jpg", "back.jpg"]

    shutil.copy(library / "back.jpg", library / "twin.jpg")
    indexed.index()
    (library / "back.jpg").unlink()
    edited.unlink()
    indexed.index()
    assert held(indexed) == ["moved.jpg", "twin.jpg"]
    indexed.album_remove("Book", library / "twin.jpg", edited)
    assert (held(indexed), indexed.album_list()[0].absent) == (["moved.jpg"], 0)


def test_a_backup_brings_albums_back_to_an_index_with_other_ids(indexed, library, tmp_path):
    indexed.album_add("Book", library / "sunset")
    with Collection(tmp_path / "new") as new:
        new.index(library / "sunset")
        new.index(library)
    shutil.copy(Path(indexed.path, "state.sqlite"), tmp_path / "new")
    assert held(Collection(tmp_path / "new")) == ["sunset-1.jpg", "sunset-2.jpg"]


def test_remove_keeps_a_place_in_an_album_and_a_purge_does_not(indexed, library):
    indexed.album_add("Book", library / "city")
    indexed.remove(library / "city/city-1.jpg")
    indexed.remove(library / "city/city-2.jpg", purge=True)
    assert (held(indexed), indexed.album_list()[0].absent) == ([], 1)
    indexed.index(library / "city/city-1.jpg", library / "city/city-2.jpg")
    assert held(indexed) == ["city-1.jpg"]


def test_a_repair_keeps_the_sound_rows(indexed, library):
    indexed.album_add("Book", library / "city")
    indexed.close()
    with closing(sqlite3.connect(Path(indexed.path, "state.sqlite"))) as state, state:
        state.execute("UPDATE album_images SET added_at = 'x' WHERE rowid = 1")
        state.execute("DELETE FROM album_names")
    assert indexed.check().problems
    indexed.check(repair=True)
    assert held(indexed) == ["city-2.jpg"]


def test_a_spares_albums_pass_to_the_kept_file_until_it_is_restored(empty, tmp_path):
    (library := tmp_path / "library").mkdir()
    for scene in ("city", "flowers"):
        draw(scene, 1, (640, 480)).save(library / f"{scene}.jpg", quality=95)
    shutil.copy(library / "city.jpg", library / "city copy.jpg")
    with Image.open(library / "flowers.jpg") as image:
        image.resize((320, 240), Image.LANCZOS).save(library / "small.jpg", quality=85)
    empty.index(library)
    empty.album_add("Book", library / "city copy.jpg", library / "small.jpg")
    empty.album_add("Both", library / "small.jpg", library / "flowers.jpg")
    moves = empty.move_spares(tmp_path / "spares", yes=True)
    assert sorted(Path(each.path).name for each in moves) == ["city copy.jpg", "small.jpg"]
    assert (held(empty), held(empty, "Both")) == (["city.jpg", "flowers.jpg"], ["flowers.jpg"])
    empty.album_add("Later", library / "flowers.jpg")

    empty.restore_spares(tmp_path / "spares")
    assert held(empty) == ["city copy.jpg", "small.jpg"]
    assert (held(empty, "Both"), held(empty, "Later")) == (
        ["small.jpg", "flowers.jpg"],
        ["flowers.jpg"],
    )
    empty.remove(library / "small.jpg")
    assert held(empty) == ["city copy.jpg"]
