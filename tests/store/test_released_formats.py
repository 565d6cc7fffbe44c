"""Collections as released versions wrote them. Never regenerate one; add the next format's."""

import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from faults import contents, disk_full_at, flip_bit, read_only

from cbir_index import Collection
from cbir_index.errors import DamageError, StorageError
from cbir_index.store.index.entries import Batch
from tools.samples.drawing import draw


def unpack(name, folder):
    with tarfile.open(Path(__file__).parent / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Collection(folder / name)


def test_format_1_opens_whole(tmp_path):
    # Three drawn pictures, an example, a folded selection and a rejection still in the journal.
    collection = unpack("format-1", tmp_path)
    assert collection.check().problems == []
    for method in ("classic", "color", "shape"):
        hit = collection.search(draw("forest", 1), method=method, record=False).hits[0]
        assert (
            hit.path == "/photos/forest.png"
            and hit.color_distance < 1
            and hit.shape_agreement > 0.99
        )
    assert collection.sql(
        "select path, relevant from judgments join images using (image_id) order by path"
    ) == [
        {"path": "/photos/beach.png", "relevant": False},
        {"path": "/photos/city.png", "relevant": True},
    ]
    if sys.platform != "win32":  # where a slash of these POSIX paths is no separator in SQL
        marked = collection.sql("select name from judgments join images using (image_id)")
        assert sorted(row["name"] for row in marked) == ["beach.png", "city.png"]
    assert collection.search(draw("beach", 2)).hits[0].path == "/photos/city.png"
    assert collection.sql("from skipped_files") == [
        {"path": "/photos/empty.jpg", "reason": "empty file"}
    ]
    assert collection.recognize(draw("beach", 1)).grid[0] == ["sky"] * 6
    assert collection.search(has="sky").hits[0].path == "/photos/beach.png"


def test_format_2_opens_whole(tmp_path):
    # Five drawn pictures and a video, with both models, a sidecar and all that users can make.
    collection = unpack("format-2", tmp_path)
    info = collection.info()
    assert (info.images, info.model, info.words, info.excluded) == (6, "fast", "fast", ["private*"])
    assert collection.check().problems == []
    hit = collection.search(draw("mountains", 9, (160, 96)), method="classic").hits[0]
    assert (hit.path, hit.at) == ("/photos/clip.mp4", 5)
    vectors = collection.vectors("words")
    found = collection.search(vector=vectors.vectors[2], method="words").hits[0]
    assert found.path == vectors.paths[2]
    assert [each.path for each in collection.search(after="2021").hits] == ["/photos/beach.png"]
    marks = """
        select text, path, relevant, rating, price
        from judgments join searches using (search_id) join images using (image_id)
        left join attached using (image_id) order by path"""
    assert collection.sql_table(marks)[1] == [
        ("a city", "/photos/beach.png", False, 4, None),
        ("a city", "/photos/city.png", True, None, 7),
    ]
    assert [each.label for each in collection.examples()] == ["sky"]
    assert len(collection.duplicates(dismissed=True)) == 1


def test_a_backup_of_format_2_finds_its_photos_by_content(tmp_path):
    marks = "select path, price from judgments natural join images natural left join attached"
    backup = unpack("format-2", tmp_path / "backup")
    collection = unpack("format-2", tmp_path)
    expected = collection.sql_table(f"{marks} order by all")[1]
    assert len(expected) == 2
    with collection._store.writer() as writer:  # Other ids, as in a collection made anew.
        before = writer.snapshot
        rows = np.flatnonzero(before.items.live)
        entries = before.entries(rows)
        writer.drop(entries["image_id"].copy())
        entries["image_id"] = entries["image_id"].max() + 1 - entries["image_id"]
        writer.append(Batch(entries, before.paths(rows), {}))
    collection.close()
    shutil.copy(Path(backup.path, "state.sqlite"), collection.path)
    assert collection.sql_table(f"{marks} order by all")[1] == expected


def test_format_2_keeps_its_files_and_a_read_only_one_is_copied(tmp_path):
    collection = unpack("format-2", tmp_path)
    columns = {each.name for each in Path(collection.path).glob("vectors/*.faiss")}
    with read_only(collection.path):
        collection.upgrade(tmp_path / "copy")
    for each in (collection, Collection(tmp_path / "copy")):
        assert (each.info().format, each.info().images, len(each.sql("from judgments"))) == (
            3,
            6,
            2,
        )
        assert {file.name for file in Path(each.path).glob("vectors/*.faiss")} == columns


@pytest.mark.parametrize("changes", [2, 9, 12])
def test_an_upgrade_of_format_2_survives_a_kill(tmp_path, changes):
    collection = unpack("format-2", tmp_path)
    killed = subprocess.run([sys.executable, "-c", KILLED, collection.path, str(changes)])
    assert killed.returncode == 9 and collection.check().problems == []
    assert len(collection.sql("from judgments natural join images")) == 2


def test_format_2_keeps_its_region_features_without_the_photos(tmp_path):
    collection = unpack("format-2", tmp_path)
    assert collection.teach("concept", "street", draw("city", 1)).notices == []
    for label, name in (("sky", "beach"), ("street", "city")):
        assert f"/photos/{name}.png" in [hit.path for hit in collection.search(has=label).hits]
    assert not collection._store.cache.rows("SELECT 1 FROM sqlite_master WHERE name = 'looks'")


@pytest.fixture
def old(tmp_path):
    """42 drawn pictures with inverted files. `fast` has described all but the seven forests.

    It has a deleted row, an example, a dismissal, and three searches: one folded, its refinement,
    and one from the shell with an undone mark.
    """
    return unpack("format-1-model", tmp_path)


def names(result):
    return [hit.path.removeprefix("/photos/").removesuffix(".png") for hit in result.hits]


def assert_whole(collection):
    marks = "select search_id, rank, relevant from judgments natural join impressions order by all"
    assert collection.sql_table(marks)[1] == [
        ("1000", 4, True),
        ("15198", 3, True),
        ("8096", 2, False),
    ]
    assert [each.label for each in collection.labels()] == ["sky"]
    assert len(collection._store.state.rows("SELECT * FROM dismissed_pairs")) == 1
    assert collection.info().images == 42 and collection.check().problems == []


def test_format_1_with_a_model_opens_whole(old):
    steps = []
    info = Collection(old.path, progress=lambda *step: steps.append(step)).info()
    assert (info.format, info.model, info.default_method) == (3, "fast", "learned")
    assert steps[0][:2] == ("Upgrading the collection", 0) and steps[-1][1] == steps[-1][2]
    assert_whole(old)
    assert not list(Path(old.path).glob("journal*")) + list(
        Path(old.path).glob("*/*.entries.faiss")
    )

    # As the release that wrote it answers.
    query = "/photos/mountains/2.png"
    if sys.platform == "win32":  # It would put that path on the current drive.
        query = old.images_at([query])[query].image_id
    classic = old.search(query, 4, method="classic", record=False)
    assert names(classic) == [f"mountains/{each}" for each in "1305"]
    assert [round(hit.score, 3) for hit in classic.hits] == [0.817, 0.809, 0.807, 0.804]
    assert names(old.search(query, 2, method="paper", record=False)) == ["city/2", "sunset/1"]
    learned = old.search(query, 60, record=False)
    assert names(learned)[:2] == ["mountains/0", "mountains/1"]
    assert len(learned.hits) == 34 and "7 of 42" in learned.notices[0]
    assert names(old.search(has="sky", k=2)) == ["beach/4", "beach/1"]

    assert old.select("last", 1)[0].search_id == "15198"
    refined = old.search(refine="8096", k=60)
    assert int(refined.search_id) > 15198 and names(refined)[0] == "sunset/1"
    assert "sunset/5" not in names(refined)
    assert "sunset/0" not in names(refined) or sys.platform == "win32"  # the query, by POSIX path


KILLED = """
import os, sys
from cbir_index import Collection
left = int(sys.argv[2])
def audit(event, arguments):
    global left
    if event in ("os.rename", "os.remove") and (left := left - 1) < 0:
        os._exit(9)
sys.addaudithook(audit)
Collection(sys.argv[1]).info()
"""


@pytest.mark.parametrize("changes", [3, 30, 75, 80, 95])
def test_an_upgrade_survives_a_kill(old, changes):
    assert subprocess.run([sys.executable, "-c", KILLED, old.path, str(changes)]).returncode == 9
    assert_whole(old)
    assert not Path(old.path, "journal.log").exists()


@pytest.mark.parametrize("room", [1000, 200_000])
def test_an_upgrade_on_a_full_disk_changes_nothing(old, room):
    before = contents(old.path)
    with disk_full_at(room), pytest.raises(StorageError, match="free some space"):
        old.info()
    assert contents(old.path) == before
    assert_whole(old)


def test_a_read_only_one_is_refused_with_the_command_that_upgrades_a_copy(old, tmp_path, cbir):
    with read_only(old.path):
        with pytest.raises(StorageError, match=re.escape(f"cbir upgrade NEW_FOLDER -c {old.path}")):
            old.search(has="sky")
        assert cbir("upgrade", tmp_path / "new", "-c", old.path).status == 0
    shutil.rmtree(old.path)
    assert_whole(Collection(tmp_path / "new"))


@pytest.mark.parametrize("name", ["journal.log", "manifest.json", "vectors/*.color.faiss"])
def test_a_damaged_one_is_upgraded_by_a_repair(old, name):
    flip_bit(next(Path(old.path).glob(name)), 1200)
    with pytest.raises(DamageError):
        old.info()
    report = old.check(repair=True)
    assert report.ok == ("color" not in name) and old.info().images == 42
    assert len(old.sql("from judgments")) == 3 and len(old.labels()) == 1


def test_a_damaged_catalog_is_kept_and_the_journal_gives_the_marks(old):
    Path(old.path, "catalog.duckdb").write_bytes(damaged := bytes(5000))
    assert old.check(repair=True).ok and len(old.sql("from judgments")) == 3
    assert next(Path(old.path).glob("damaged-*")).read_bytes() == damaged
