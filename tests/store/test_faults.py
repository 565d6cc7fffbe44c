import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import faiss
import psutil
import pytest
from faults import disk_full_at

from cbir_index import Collection
from cbir_index.errors import BusyError, SqlError, StorageError
from cbir_index.store import folder as folder_module
from cbir_index.store import writer as writer_module
from tools.benchmarks.feedback import clicks_during
from tools.checks.kills import run_kills
from tools.samples.drawing import draw

QUERY = draw("beach", 50)


def test_ctrl_c_stops_a_long_query(indexed):
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        indexed.sql("select count(*) from range(1000000000000) t(i) where hash(i) = 9")
    assert indexed.sql("select 1 as one") == [{"one": 1}]


def test_a_newer_format_is_refused_untouched(used, library):
    manifest = Path(used.path, "manifest.json")
    manifest.write_text(newer := json.dumps({"format": 99}))
    attempts = [
        used.info,
        lambda: used.index(library),
        lambda: used.sql("select 1"),
        lambda: used.check(repair=True),
    ]
    for attempt in attempts:
        with pytest.raises(StorageError, match=r"format 99.*upgrade"):
            attempt()
    assert manifest.read_text() == newer


def test_the_files_are_ordinary_faiss_indexes(indexed):
    color, edges = (
        str(next(Path(indexed.path).glob(f"vectors/*.{name}.*faiss")))
        for name in ("color", "edges")
    )
    flat, binary = faiss.read_index(color), faiss.read_index_binary(edges)
    assert (type(flat), flat.ntotal, flat.d) == (faiss.IndexFlatL2, 60, 512)
    assert flat.reconstruct(59).sum() == pytest.approx(255)
    assert (type(binary), binary.ntotal, binary.d) == (faiss.IndexBinaryFlat, 60, 128 * 128)


def test_kills(tmp_path):
    assert run_kills(tmp_path, 5) > 0


def test_an_interrupted_run_keeps_its_work_and_readers_see_whole_states(
    empty, library, monkeypatch
):
    monkeypatch.setattr(writer_module, "_COMMIT_SECONDS", 0)
    monkeypatch.setattr(writer_module, "_LATER_COMMIT_SECONDS", 0)
    seen = []

    def interrupt(step, done, total):
        if done:
            seen.append(len(empty.search(QUERY, 100, record=False).hits))
            assert seen[-1] == done == len(empty.sql("from images"))
        if done > 30:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Collection(empty.path, progress=interrupt).index(library)
    report = empty.index(library)
    assert (report.unchanged, report.added) == (seen[-1], 60 - seen[-1])


@pytest.mark.parametrize("room", [0, 100, 30_000])
def test_a_full_disk_loses_nothing(used, library, room):
    result = used.search(QUERY)
    for seed in range(20):
        draw("city", 100 + seed).save(library / f"{seed}.jpg")
    with disk_full_at(room), pytest.raises(StorageError, match="free some space"):
        used.index(library)
    with disk_full_at(room // 100), pytest.raises(StorageError, match="free some space"):
        used.sql("select 1")
    with disk_full_at(room), pytest.raises(StorageError, match="free some space"):
        used.select(result.search_id, 2)
    assert used.check().problems == [] and len(used.sql("from judgments")) == 1
    used.select(result.search_id, 3)
    used.index(library)
    assert (len(used.sql("from judgments")), used.info().images) == (2, 81)


def test_a_second_indexer_says_why_not(indexed, library, monkeypatch):
    monkeypatch.setattr(folder_module, "_WRITER_WAIT_SECONDS", 0.05)
    with indexed._store.writer_lock(), pytest.raises(BusyError, match="another run"):
        Collection(indexed.path).index(library)


HOLDER = """
import duckdb, sys
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True")
print(flush=True)
input()
"""


@pytest.mark.parametrize("read_only", [False, True])
def test_another_program_holds_the_catalog(indexed, library, read_only):
    folded = indexed.search(QUERY)
    indexed.sql("select 1")
    command = [sys.executable, "-c", HOLDER, f"{indexed.path}/catalog.duckdb", str(read_only)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        indexed.select(folded.search_id, 5)
        assert indexed.search(QUERY).hits[0].path == folded.hits[4].path
        draw("city", 50).save(library / "new.jpg")
        indexed.index(library)
        assert sizes(indexed) == [2, 1, 61]
        [notice] = indexed.flush()
        assert "another program" in notice and (f"{holder.pid}" in notice or os.name == "nt")
        holder.communicate(b"\n")
    assert indexed.flush() == [] and sizes(indexed) == [2, 1, 61]


def sizes(collection):
    return [len(collection.sql(f"from {each}")) for each in ("searches", "judgments", "images")]


def test_an_endless_query_streams_and_holds_up_nothing(indexed, library):
    with indexed.sql_stream("from range(1000000000000)") as (columns, rows):
        assert (columns, list(itertools.islice(rows, 2))) == (["range"], [(0,), (1,)])
        indexed.teach("concept", "sky", QUERY)
        indexed.select(indexed.search(QUERY, where="width > 0").search_id, 1)
        assert sizes(Collection(indexed.path)) == [1, 1, 60] and next(rows) == (2,)
        indexed.forget("sky")
    assert indexed.sql("from examples") == []


def test_sql_has_limits_on_memory(indexed, monkeypatch):
    monkeypatch.setattr("cbir_index.reporting.sql.MAX_SQL_VALUES", 100)
    monkeypatch.setattr("cbir_index.store.catalog.user_sql.SQL_MEMORY", "20 MB")
    assert len(indexed.sql("from range(100)")) == 100
    with pytest.raises(SqlError, match="sql_stream"):
        indexed.sql("from range(1000000000)")
    with pytest.raises(SqlError, match="20 MB of memory"):
        indexed.sql("select list(range) from range(1000000000)")


def test_a_commit_during_info(indexed, library, monkeypatch):
    (library / "bad.jpg").write_bytes(b"bad")
    indexed.index(library)
    (library / "bad.jpg").unlink()
    scandir, other = os.scandir, Collection(indexed.path)

    def commit_after_listing(folder):
        monkeypatch.undo()
        Path(folder, "passing").touch()
        entries = list(scandir(folder))
        Path(folder, "passing").unlink()
        other.index(library)
        return entries

    monkeypatch.setattr(os, "scandir", commit_after_listing)
    assert (indexed.info().skipped, indexed.info().skipped) == (1, 0)


def test_copying_an_open_collection_loses_no_later_mark(indexed, tmp_path):
    """Reading a file drops this process's locks on it, so another takes itself for the last."""
    result = indexed.search(QUERY)
    shutil.copytree(indexed.path, tmp_path / "backup")
    command = [sys.executable, "-m", "cbir_index", "select", "-c", indexed.path, result.search_id]
    for rank in (1, 3):
        subprocess.run([*command, str(rank)], check=True, capture_output=True)
        indexed.select(result.search_id, rank + 1)
    indexed.close()
    assert len(indexed.marks(result.search_id)) == 4 and indexed.check().ok


def test_a_network_drive_gets_no_write_ahead_log(indexed, library, tmp_path, monkeypatch):
    def mode(collection):
        collection.search(QUERY)
        return collection._store.state.rows("PRAGMA journal_mode")[0][0]

    assert mode(indexed) == "wal"
    share = SimpleNamespace(mountpoint=str(tmp_path), fstype="nfs4", opts="rw")
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [share])
    (remote := Collection(tmp_path / "remote")).index(library / "city")
    assert mode(remote) == "delete"


def test_clicks_from_many_processes_during_an_index_run(indexed, library):
    def churn():
        for seed in range(6):
            draw("city", 100 + seed).save(library / f"{seed}.jpg")
            indexed.index(library)
            indexed.sql("select 1")

    assert clicks_during(indexed, library / "beach/beach-1.jpg", churn, processes=3) > 3
