"""Each extractor's rows are a table of their own, with any number of rows for an item."""

import os
import shutil
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from faults import read_only
from hypothesis import given, settings
from hypothesis import strategies as st

from cbir_index import Collection
from cbir_index.errors import UsageError
from cbir_index.extractors.extractor import Extractor
from cbir_index.ingest.on_demand import extract
from cbir_index.spaces.space import METRICS, Space
from cbir_index.store import writer as writer_module
from cbir_index.store.index import segment_writing
from cbir_index.store.index.entries import Batch, content_key, new_entries
from cbir_index.store.store import Store
from tools.samples.drawing import draw

SEEN = []


def words_of(items):
    """As many rows as the red of the first pixel says, from none to two."""
    SEEN.extend(item.pixels.shape[1] for item in items)
    counts = [int(item.pixels[0, 0, 0]) % 3 for item in items]
    rows = [(n, f"{Path(items[n].path).name} {x}") for n, c in enumerate(counts) for x in range(c)]
    return {
        "item": [n for n, _ in reversed(rows)],
        "word": [text.encode() for _, text in reversed(rows)],
        "box": [(0, 0, 0.5, 0.5)] * len(rows),
    }


WORDS = Extractor("some words", 1, ("word",), words_of, side=400, on_demand=True)


def words_by_file(snapshot, table):
    rows = np.flatnonzero(snapshot.live)
    places, found = table.rows_of(rows)
    assert (table.items_of(found) == rows[places]).all()
    names = [Path(each).name for each in snapshot.paths(rows[places])]
    return sorted(zip(names, table.take("word", found).tolist(), strict=True))


def files_of(collection):
    return {each.name: each.stat().st_size for each in Path(collection.path, "vectors").iterdir()}


def test_an_extractor_writes_its_own_table_alone(indexed, library):
    draw("city", 50, (900, 600)).save(library / "large.jpg")
    indexed.index(library)
    before, extended = files_of(indexed), Collection(indexed.path, extractors=[WORDS])
    SEEN.clear()
    assert extended.index().notices == [] and not SEEN
    extended.index(extract="some words")
    assert sorted(SEEN) == [240] * 60 + [400]
    added = {name.partition(".")[2] for name in files_of(indexed).keys() - before.keys()}
    assert before.items() <= files_of(indexed).items()
    assert added == {"owners.npy", "word.npy", "word-starts.npy", "box.npy"}

    snapshot = extended._store.snapshot()
    words = words_by_file(snapshot, snapshot.table("word"))
    assert 20 < len(words) < 110 and all(word.startswith(name.encode()) for name, word in words)
    kept = {name for name in files_of(indexed) if "word" in name or "color" in name}
    (library / "city").rename(library / "town")
    assert extended.index(extract="some words").moved == 10 and len(SEEN) == 61
    snapshot = extended._store.snapshot()
    assert words_by_file(snapshot, snapshot.table("word")) == words
    assert kept <= files_of(indexed).keys()


def test_a_large_table_is_written_once(tmp_path, monkeypatch):
    monkeypatch.setattr(segment_writing, "ANN_ROWS", 1000)
    monkeypatch.setattr(writer_module, "_COMMIT_BYTES", 100_000)
    wide = Extractor("wide", 1, ("wide",), dict)
    vectors = np.random.default_rng(0).random((2000, 250), np.float32)
    store = made_store(tmp_path, len(vectors))
    before, written, write = set(os.listdir(store.path("vectors"))), [], os.replace
    monkeypatch.setattr(
        os, "replace", lambda a, b: (written.append(os.path.getsize(a)), write(a, b))
    )
    with store.writer() as writer:
        for rows in np.split(np.arange(len(vectors)), 40):
            writer.add_rows(rows + 1, {"wide": wide.checked({"wide": vectors[rows]}, len(rows))})
    assert sum(written) < 1.1 * vectors.nbytes and before < set(os.listdir(store.path("vectors")))
    order = np.random.default_rng(1).permutation(len(vectors))
    assert len(store.manifest().tables["wide"]) == 1
    assert (store.snapshot().take("wide", order) == vectors[order]).all()


def made_store(folder, count, **additions):
    (store := Collection(folder / "made", **additions)._store).create()
    with store.writer() as writer:
        writer.append(made_items(range(count)))
    return store


def made_items(numbers):
    entries = new_entries(len(numbers))
    entries["hash"] = [f"{number + 1:015x}" for number in numbers]
    entries["key"] = [content_key(each) for each in entries["hash"]]
    return Batch(entries, [f"item {number}" for number in numbers], {})


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sets(st.integers(0, 11), min_size=1), st.integers(-1, 2)), max_size=8))
def test_a_table_holds_the_latest_rows_of_the_live_items(tmp_path_factory, steps):
    (store := Store(str(tmp_path_factory.mktemp("table") / "c"))).create()
    numbers, expected = Extractor("numbers", 1, ("number",), dict), {}
    for step, (chosen, count) in enumerate(steps):
        with store.writer() as writer:
            writer.finishes = step % 2
            if count >= 0:
                writer.append(made_items(sorted(chosen - expected.keys())))
                writer.stage()
            rows = writer.snapshot.rows_of_paths([f"item {each}" for each in sorted(chosen)])
            entries = writer.snapshot.entries(rows[rows >= 0])
            if count < 0:
                writer.drop(entries["image_id"])
                expected = {key: each for key, each in expected.items() if key not in chosen}
            else:
                owners = np.repeat(np.arange(len(rows)), count)
                made = {"item": owners, "number": np.full(len(owners), step)}
                writer.add_rows(entries["serial"], {"numbers": numbers.checked(made, len(rows))})
                expected |= {each: [step] * count for each in chosen}
        snapshot = store.snapshot()
        table, found = snapshot.table("numbers"), {}
        for row in np.flatnonzero(snapshot.live)[:, None]:
            found[snapshot.paths(row)[0]] = table.take("number", table.rows_of(row)[1]).tolist()
        assert found == {f"item {key}": each for key, each in expected.items()}


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_space_finds_the_nearest_by_its_own_metric(tmp_path, metric, dtype):
    values = np.random.default_rng(0).random((301, 16)) * np.random.default_rng(1).random((301, 1))
    values = (255 * values).astype(np.uint8) if metric == "hamming" else values.astype(dtype)
    values = values / np.linalg.norm(values, axis=1)[:, None] if metric == "cosine" else values
    query, vectors = values[0], values[1:]
    store = made_store(tmp_path, 300, spaces=[Space("own", ("v",), None, metric=metric)])
    with store.writer() as writer:
        rows = Extractor("v", 1, ("v",), dict).checked({"v": vectors}, 300)
        writer.add_rows(np.arange(300) + 1, {"v": rows})
    one, many = query.astype(float), vectors.astype(float)
    distances = {
        "cosine": lambda: -many @ one,
        "dot": lambda: -many @ one,
        "l2": lambda: ((many - one) ** 2).sum(axis=1),
        "l1": lambda: abs(many - one).sum(axis=1),
        "chi2": lambda: ((many - one) ** 2 / (many + one)).sum(axis=1),
        "hamming": lambda: np.unpackbits(vectors ^ query, axis=1).sum(axis=1),
    }[metric]()
    for allowed in (np.ones(300, bool), np.arange(300) % 3 == 0):
        found = store.snapshot().nearest("own", query, 10, allowed)
        assert distances[found] == pytest.approx(np.sort(distances[allowed])[:10], abs=2e-3)


def test_wrong_declarations_are_refused(indexed):
    with pytest.raises(UsageError, match="unknown metric 'l3'"):
        Space("own", ("v",), metric="l3")
    with pytest.raises(UsageError, match="have the column 'color'"):
        Collection(indexed.path, extractors=[Extractor("own", 1, ("color",), dict)]).info()
    with pytest.raises(UsageError, match="no extractor 'typo'"):
        indexed.index(extract="typo")
    for made in ({"v": [1]}, {"v": [1], "item": [2]}, {"v": [1, 2], "box": [1, 2]}, {"w": [1, 2]}):
        with pytest.raises(UsageError, match="must return a row"):
            Extractor("own", 1, ("v",), dict).checked({x: np.array(made[x]) for x in made}, 2)


def test_on_demand_beside_an_index_run_and_when_read_only(indexed, library, tmp_path):
    def run(store):
        snapshot = store.snapshot()
        table = extract(store, snapshot, "some words", np.flatnonzero(snapshot.live))
        assert table.covered.sum() == 59
        return words_by_file(snapshot, table)

    draw("city", 50).save(library / "city/city-1.jpg")  # It no longer holds what was indexed.
    indexed.close()
    copy = Collection(shutil.copytree(indexed.path, tmp_path / "copy"), extractors=[WORDS])
    with read_only(copy.path):
        expected = run(copy._store)
    store, revision = Collection(indexed.path, extractors=[WORDS])._store, indexed.revisions()
    SEEN.clear()
    with store.writer_lock():
        assert run(store) == run(store) == expected and "some words" not in store.manifest().tables
    assert run(store) == expected and len(SEEN) == 59  # No file is read twice.
    assert "some words" in store.manifest().tables and indexed.revisions() == revision
    SEEN.clear()
    assert run(Collection(indexed.path, extractors=[replace(WORDS, version=2)])._store) == expected
    assert len(SEEN) == 59


def test_a_snapshot_beside_commits_is_never_none(indexed):
    store, stop = indexed._store, threading.Event()

    def commit():
        while not stop.is_set():
            with store.writer():
                pass

    (thread := threading.Thread(target=commit)).start()
    try:
        assert all(store.snapshot().count == 60 for _ in range(1500))
    finally:
        stop.set()
        thread.join()


def test_sql_finds_no_damage_when_a_purge_has_just_deleted_the_catalog(indexed, monkeypatch):
    from cbir_index.store.catalog import connection

    def attached(folder, **options):
        monkeypatch.undo()
        os.remove(Path(folder, "catalog.duckdb"))
        return connection.attached(folder, **options)

    monkeypatch.setattr(connection, "attached", attached)
    assert len(indexed.sql("from images")) == 60
