import os
import shutil
import stat
from pathlib import Path

import pytest
from faults import contents, not_on_windows, read_only

from cbir_index import Collection
from cbir_index.errors import NotFoundError, StorageError
from tools.samples.drawing import draw


def holding(collection, secret):
    return [path.name for path, data in contents(collection.path).items() if secret in data]


@not_on_windows("mode bits")
def test_a_new_collection_is_private_to_its_owner(used):
    used.search(draw("city", 50), has="sky")
    root = Path(used.path)
    modes = {each: stat.S_IMODE(each.stat().st_mode) for each in (root, *root.rglob("*"))}
    assert len(modes) > 20 and {each for each in modes if modes[each] & 0o077} == set()


def test_forget_erases(indexed):
    indexed.teach("concept", "sky", draw("beach", 1))
    indexed.teach("concept", "unmentionable", draw("city", 1))
    [(png,)] = indexed._store.state.rows("SELECT png FROM example_pictures WHERE rowid = 2")
    assert indexed.search(has="unmentionable").hits and indexed.sql("from concepts")
    narrowed = indexed.search(draw("city", 2), has="unmentionable:10")
    secrets = b"unmentionable", "unmentionable".encode("utf-32-le"), png[500:540]
    assert holding(indexed, secrets[0]) and holding(indexed, secrets[2])
    indexed.forget("unmentionable")
    assert [holding(indexed, each) for each in secrets] == [[], [], []]
    assert indexed.sql("select label from examples") == [{"label": "sky"}]
    assert indexed.sql("select search_id from searches") == [{"search_id": narrowed.search_id}]


@pytest.mark.parametrize("removed_before", [False, True])
def test_purge_erases_paths_and_log_rows(indexed, library, removed_before):
    (secret := library / "unmentionable").mkdir()
    for seed in (50, 51):
        draw("beach", seed).save(secret / f"{seed}.jpg")
    (secret / "bad.jpg").write_bytes(b"bad")
    indexed.index(library, secret)
    hashes = [
        row["content_hash"] for row in indexed.sql("from images where folder = ?", [str(secret)])
    ]
    indexed.teach("concept", "sky", secret / "50.jpg")
    indexed.select(indexed.search(secret / "50.jpg").search_id, 1, 2)
    indexed.search(library / "city/city-1.jpg", under=secret)
    other = indexed.search(library / "beach/beach-1.jpg", 11)
    indexed.select(other.search_id, *range(1, 12))
    kept = [hit.rank for hit in other.hits if "unmentionable" not in hit.path]
    assert len(kept) == 9 and indexed.sql("from searches")

    counts = [indexed.remove(secret, purge=each) for each in (not removed_before, True)]
    assert sum(counts) == 2 and holding(indexed, b"unmentionable") == []
    assert [holding(indexed, each.encode()) for each in hashes] == [[], []]
    assert indexed.sql("select search_id from searches") == [{"search_id": other.search_id}]
    marked = "from judgments join impressions using (search_id, image_id) order by rank"
    assert [row["rank"] for row in indexed.sql(marked)] == kept
    assert indexed.check().ok and len(indexed.labels()) == 1 and (secret / "50.jpg").exists()


def test_a_read_only_collection_answers(used, tmp_path):
    result = used.search(draw("city", 50))
    used.select(result.search_id, 1)
    used.close()
    copy = Collection(shutil.copytree(used.path, tmp_path / "copy"))
    with read_only(copy.path):
        assert len(copy.sql("from judgments")) == 2
        assert copy.report().totals[0]["searches"] == 2
        hits = copy.search(draw("city", 50), where="width > 0", record=False).hits
        assert hits[0].path == result.hits[0].path and copy.info().images == 61
        with pytest.raises(StorageError, match="permissions"):
            copy.search(draw("city", 50))


def test_the_collection_is_found_from_a_subfolder(library, monkeypatch, cbir, tmp_path):
    monkeypatch.delenv("CBIR_COLLECTION")
    monkeypatch.chdir(library)
    cbir("index", "city")
    os.chdir("beach")
    assert cbir("info", "--format", "json").json["path"] == str(library / ".cbir")
    os.chdir(tmp_path)
    assert cbir("-c", library / ".cbir", "info", "--format", "json").json["images"] == 10
    with pytest.raises(NotFoundError):
        Collection().info()
