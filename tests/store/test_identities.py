"""state.sqlite alone says which image an id means, so what users made stays on its own photo."""

import shutil
from pathlib import Path

import pytest
from faults import contents

from cbir_index import Collection
from cbir_index.errors import NotFoundError
from tools.samples.drawing import draw


def attach_names(collection, tmp_path, paths):
    """Give each file its own folder and name as the value `note`."""
    lines = [f"{each},{each.parent.name}/{each.name}" for each in paths]
    (table := tmp_path / "notes.csv").write_text("\n".join(["path,note", *lines]))
    collection.attach(table)


def notes(collection):
    query = "select path, note from images join attached using (image_id)"
    return {Path(path): note for path, note in collection.sql_table(query)[1]}


def marked(collection):
    return sorted(collection.sql_table("select name from judgments natural join images")[1])


def own(paths):
    return {each: f"{each.parent.name}/{each.name}" for each in paths}


@pytest.fixture
def backup(indexed, library, tmp_path):
    """The state of an open collection with a twin, a single file, values and marks."""
    shutil.copy(library / "city/city-1.jpg", library / "beach/twin.jpg")
    draw("city", 70).save(tmp_path / "single.jpg")
    indexed.index(library, tmp_path / "single.jpg", exclude="forest")
    attach_names(indexed, tmp_path, [*library.glob("[bc]*/*")])
    indexed.select(indexed.search(library / "beach/beach-1.jpg").search_id, 1, 2, 3)
    (folder := tmp_path / "restored").mkdir()
    shutil.copy(Path(indexed.path, "state.sqlite"), folder)
    return folder


def test_a_backup_fits_a_collection_made_anew(indexed, library, backup, tmp_path):
    with Collection(tmp_path / "anew") as anew:
        for folder in sorted(library.iterdir(), reverse=True):
            anew.index(folder)
        assert anew.sql("from images")
    shutil.copy(backup / "state.sqlite", anew.path)
    assert notes(anew) == own(library.glob("[bc]*/*")) and marked(anew) == marked(indexed)
    hit = anew.search(library / "city/city-2.jpg", under=library / "city").hits[0]
    assert hit.attached == {"note": f"city/{Path(hit.path).name}"} and anew.check().ok
    ids = [row["image_id"] for row in anew.sql("from images")]
    assert len(set(ids)) == len(ids) == 61


def test_an_index_is_made_again_around_the_state(indexed, library, backup):
    restored = Collection(backup)
    assert restored.index().added == 52
    everything = "select image_id, path from images order by all"
    assert restored.sql(everything) == indexed.sql(everything)
    assert notes(restored) == notes(indexed) and marked(restored) == marked(indexed)
    assert (restored.info().folders, restored.info().excluded) == ([str(library)], ["forest"])


def test_also_where_the_photos_have_moved_or_been_edited(indexed, library, backup, tmp_path):
    moved, restored = library.rename(tmp_path / "moved"), Collection(backup)
    restored.index(moved)
    assert notes(restored) == own(moved.glob("[bc]*/*")) and marked(restored) == marked(indexed)
    assert restored.info().folders == [str(moved)]

    restored.close()
    (again := tmp_path / "again").mkdir()
    shutil.copy(backup / "state.sqlite", again)
    draw("city", 71).save(moved / "city/city-5.jpg")
    first, second = moved / "city/city-6.jpg", moved / "city/city-7.jpg"
    swapped = first.read_bytes(), second.read_bytes()
    first.write_bytes(swapped[1]), second.write_bytes(swapped[0])
    Collection(again).index()
    expected = own(moved.glob("[bc]*/*")) | {first: "city/city-7.jpg", second: "city/city-6.jpg"}
    assert notes(Collection(again)) == expected


def test_sql_follows_an_older_state(indexed, library, backup):
    for seed in range(3):
        indexed.select(indexed.search(draw("city", seed)).search_id, 1)
    draw("city", 72).save(library / "later.jpg")
    indexed.index(library)
    assert len(indexed.sql("from searches")) == 4
    indexed.close()
    shutil.copy(backup / "state.sqlite", indexed.path)
    queries = [indexed.search(library / f"city/city-{n}.jpg").query for n in range(1, 6)]
    assert [row["query"] for row in indexed.sql("from searches order by search_id")][1:] == queries
    assert len(indexed.sql("from judgments")) == 3 and indexed.info().images == 53
    assert notes(indexed) == own(library.glob("[bc]*/*"))


@pytest.mark.parametrize("remove_first", [False, True])
def test_values_follow_the_content_to_a_copy(indexed, library, backup, tmp_path, remove_first):
    copy = Path(shutil.copytree(library, tmp_path / "copy"))
    steps = [lambda: indexed.index(copy), lambda: indexed.remove(library)]
    for step in reversed(steps) if remove_first else steps:
        step()
    assert notes(indexed) == own(copy.glob("[bc]*/*"))
    indexed.remove(copy / "beach/twin.jpg")
    assert notes(indexed)[copy / "city/city-1.jpg"] == "city/city-1.jpg"


def test_a_spare_takes_its_values_back(indexed, library, tmp_path):
    spare = Path(shutil.copy(kept := library / "city/city-1.jpg", library / "city/city-1 copy.jpg"))
    indexed.index(library)
    attach_names(indexed, tmp_path, [spare])
    indexed.move_spares(tmp_path / "spares", yes=True)
    assert not spare.exists() and notes(indexed) == {kept: "city/city-1 copy.jpg"}
    indexed.restore_spares(tmp_path / "spares")
    assert notes(indexed) == own([spare])


def test_a_new_photo_at_an_old_path_inherits_nothing(indexed, library, tmp_path):
    attach_names(indexed, tmp_path, [path := library / "city/city-1.jpg"])
    path.unlink()
    indexed.index(library)
    draw("city", 73).save(path)
    indexed.index(library)
    assert notes(indexed) == {}


@pytest.mark.parametrize("before", ["removed", "deleted", "excluded", "edited", "moved here"])
def test_a_purge_erases_every_content_that_a_path_has_had(indexed, library, tmp_path, before):
    draw("city", 74).save(path := library / "unmentionable.jpg")
    first = path.rename(library / "unmentionable-1.jpg") if before == "moved here" else path
    indexed.index(library)
    attach_names(indexed, tmp_path, [first])
    indexed.select(indexed.search(draw("city", 74)).search_id, first)
    [(digest,)] = indexed.sql_table("select content_hash from judgments")[1]
    if before == "removed":
        indexed.remove(path)
    elif before == "deleted":
        path.unlink()
    elif before == "edited":
        draw("beach", 75).save(path)
    elif before == "moved here":
        first.rename(path)
    indexed.index(library, exclude="unmention*.jpg" if before == "excluded" else ())

    indexed.remove(path, purge=True)
    for secret in (b"unmentionable", digest.encode()):
        assert [name for name, data in contents(indexed.path).items() if secret in data] == []
    assert indexed.sql("from judgments") == [] and indexed.info().images == 60


def test_a_purge_of_a_path_that_was_never_known_is_an_error(indexed, library, tmp_path):
    indexed.remove(library / "city")
    for path in (library / "beach/typo.jpg", library / "city/typo.jpg"):
        with pytest.raises(NotFoundError, match="never been"):
            indexed.remove(path, purge=True)
    draw("city", 76).save(outside := tmp_path / "query.jpg")
    indexed.search(outside)
    assert indexed.remove(outside, purge=True) == 0 and indexed.sql("from searches") == []
