import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import duckdb
import faiss
import pytest
from bench_feedback import clicks_during
from draw_samples import draw
from kills import run_kills

from cbir_index import Collection
from cbir_index.errors import BusyError, DamageError, StorageError
from cbir_index.store import catalog
from cbir_index.store import store as store_module
from cbir_index.store import writer as writer_module

QUERY = draw("beach", 50)


def zero_the_middle(path):
    """Keeps the size and the modification time, as a careless tool might."""
    status, data = path.stat(), bytearray(path.read_bytes())
    middle = slice(len(data) // 4, 3 * len(data) // 4)
    data[middle] = bytes(len(data[middle]))
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


DAMAGE = {
    "missing": Path.unlink,
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "altered": zero_the_middle,
}


@pytest.fixture
def used(indexed, library):
    (library / "bad.jpg").write_bytes(b"bad")
    indexed.index(library)
    indexed.select(indexed.search(QUERY).search_id, 7)
    indexed.sql("select 1")
    return indexed


def state(collection):
    hits = collection.search(QUERY, record=False).hits
    tables = collection.sql_table(
        " union all ".join(
            f"select t::varchar from {name} t" for name in ("images", "judgments", "searches")
        )
        + " order by all"
    )
    return [(hit.path, hit.selection_rate) for hit in hits], tables


@pytest.mark.parametrize("harm", DAMAGE)
def test_damage_to_any_file_is_found_and_repaired(used, tmp_path, harm):
    expected, root = state(used), Path(used.path)
    files = [
        each for each in root.rglob("*") if each.is_file() and each.suffix not in (".lock", ".mark")
    ]
    assert len(files) == 16
    alike = [
        file for file in sorted(files, key=lambda each: each.suffixes) if file.suffix == ".faiss"
    ]
    # Each column meets one kind of harm, and every other file all three.
    files = [file for file in files if file not in alike] + alike[list(DAMAGE).index(harm) :: 3]
    for number, file in enumerate(files):
        copy = Collection(shutil.copytree(root, tmp_path / str(number)))
        copy.search(QUERY, record=False)  # This maps the files, as a running server would have.
        DAMAGE[harm](copy.path / file.relative_to(root))
        try:
            assert state(copy) == expected, file
        except DamageError as error:
            assert "check --repair" in str(error)
        report = copy.check()
        assert not report.ok and file.name in report.problems[0], file
        assert copy.check(repair=True).repairs and copy.check().problems == [], file
        assert state(copy) == expected, file
        copy.select(copy.search(QUERY).search_id, 2)
        assert len(copy.sql("from judgments")) == 2, file


def test_one_altered_byte_in_the_catalog(used, tmp_path):
    expected, size = state(used), Path(used.path, "catalog.duckdb").stat().st_size
    found = 0
    for place in range(size - 5000, 0, -size // 4):
        copy = Collection(shutil.copytree(used.path, tmp_path / str(place)))
        with open(Path(copy.path, "catalog.duckdb"), "r+b") as file:
            os.pwrite(file.fileno(), bytes([os.pread(file.fileno(), 1, place)[0] ^ 1]), place)
        found += bool(copy.check(repair=True).problems)  # A free block does no harm.
        assert state(copy) == expected
    assert found


def test_a_cut_journal_tail_and_both_manifests_lost(used):
    expected = state(used)
    used.search(QUERY)
    journal = Path(used.path, "journal.log")
    os.truncate(journal, journal.stat().st_size - 10)
    for manifest in Path(used.path).glob("manifest.*"):
        manifest.unlink()
    assert "journal.log" in used.check(repair=True).problems[0]
    assert state(used) == expected and used.check().problems == []


def test_ctrl_c_stops_a_long_query(indexed):
    timer = threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        indexed.sql("select count(*) from range(1000000000000) t(i) where hash(i) = 9")
    assert indexed.sql("select 1 as one") == [{"one": 1}]


def test_repair_without_the_photos_keeps_the_feedback(used, library, tmp_path):
    expected = state(used)[0]
    next(Path(used.path).glob("vectors/*.color.faiss")).unlink()
    library.rename(tmp_path / "away")
    assert "60 images could not be read" in used.check(repair=True).repairs[-1]
    (tmp_path / "away").rename(library)
    used.index(library)
    assert state(used)[0] == expected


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
        str(next(Path(indexed.path).glob(f"vectors/*.{name}.faiss"))) for name in ("color", "edges")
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


@contextmanager
def disk_full_at(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("room", [0, 100, 30_000])
def test_a_full_disk_loses_nothing(used, library, room):
    result = used.search(QUERY)
    for seed in range(20):
        draw("city", 100 + seed).save(library / f"{seed}.jpg")
    journal = os.path.getsize(Path(used.path, "journal.log"))
    with disk_full_at(room), pytest.raises(StorageError, match="free some space"):
        used.index(library)
    with disk_full_at(room // 100), pytest.raises(StorageError, match="free some space"):
        used.sql("select 1")
    with (
        disk_full_at(journal + room % 200 // 2),
        pytest.raises(StorageError, match="free some space"),
    ):
        used.select(result.search_id, 2)
    assert used.check().problems == [] and len(used.sql("from judgments")) == 1
    used.select(result.search_id, 3)
    used.index(library)
    assert (len(used.sql("from judgments")), used.info().images) == (2, 80)


def test_a_second_indexer_says_why_not(indexed, library, monkeypatch):
    monkeypatch.setattr(store_module, "_WRITER_WAIT_SECONDS", 0.05)
    with indexed._store.writer(), pytest.raises(BusyError, match="another run"):
        Collection(indexed.path).index(library)


HOLDER = """
import duckdb, sys
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True")
print(flush=True)
input()
"""


@pytest.mark.parametrize("read_only", [False, True])
def test_another_program_holds_the_catalog(indexed, library, monkeypatch, read_only):
    monkeypatch.setattr(catalog, "WAIT_SECONDS", 0.1)
    folded = indexed.search(QUERY)
    indexed.sql("select 1")
    command = [sys.executable, "-c", HOLDER, f"{indexed.path}/catalog.duckdb", str(read_only)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        indexed.select(folded.search_id, 5)
        assert indexed.search(QUERY).hits[0].path == folded.hits[4].path
        draw("city", 50).save(library / "new.jpg")
        assert "holds" in indexed.index(library).notices[0]
        with pytest.raises(BusyError, match=rf"another program.*{holder.pid}.*catalog.duckdb"):
            indexed.sql("from searches")
        holder.communicate(b"\n")
    assert [len(indexed.sql(f"from {each}")) for each in ("searches", "judgments", "images")] == [
        2,
        1,
        61,
    ]


def test_this_program_holds_the_catalog(indexed, monkeypatch):
    monkeypatch.setattr(catalog, "WAIT_SECONDS", 0.1)
    with duckdb.connect(f"{indexed.path}/catalog.duckdb", read_only=True) as own:
        assert own.sql("select count(*) from images").fetchall() == [(60,)]
        indexed.search(QUERY)
        with pytest.raises(BusyError):
            indexed.sql("from searches")
    assert len(indexed.sql("from searches")) == 1


def test_clicks_from_many_processes_during_an_index_run(indexed, library):
    def churn():
        for seed in range(6):
            draw("city", 100 + seed).save(library / f"{seed}.jpg")
            indexed.index(library)
            indexed.sql("select 1")

    assert clicks_during(indexed, library / "beach/beach-1.jpg", churn, processes=3) > 3
