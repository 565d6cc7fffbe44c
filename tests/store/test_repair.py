"""Damage is found, derivable files are derived, and nothing that users made is lost."""

import os
import shutil
from pathlib import Path

import duckdb
import onnx
import pytest
from faults import DAMAGE, flip_bit

from cbir_index import Collection
from cbir_index.errors import DamageError, StorageError
from cbir_index.store.catalog import connection as catalog
from cbir_index.store.state import salvage
from tools.samples.drawing import draw

QUERY = draw("beach", 50)


def made_by_users(collection):
    return [
        collection._store.state.rows(f"SELECT * FROM {table}")
        for table in ("searches", "members", "example_rows", "example_pictures", "dismissed_pairs")
    ]


def state(collection):
    hits = collection.search(QUERY, record=False).hits
    tables = " union all ".join(
        f"select t::varchar from {name} t" for name in ("images", "judgments", "examples")
    )
    rows = collection.sql_table(f"{tables} order by all")
    return [(hit.path, hit.selection_rate) for hit in hits], rows, made_by_users(collection)


def file_of(collection, pattern):
    return next(Path(collection.path).glob(pattern))


@pytest.mark.parametrize("harm", DAMAGE)
def test_damage_to_any_derivable_file_is_found_and_repaired(used, tmp_path, harm):
    expected, root = state(used), Path(used.path)
    used.close()
    by_size = sorted(root.glob("vectors/*"), key=lambda each: each.stat().st_size)
    index = [each for _, each in sorted({tuple(each.suffixes): each for each in by_size}.items())]
    assert len(index) == 17
    # Each file meets one kind of harm. A missing catalog or cache is simply made again.
    files = [*sorted(root.glob("manifest.*")), *index][list(DAMAGE).index(harm) :: 3]
    files += [root / "catalog.duckdb", root / "cache.sqlite"] * (harm != "missing")
    for number, file in enumerate(files):
        copy = Collection(shutil.copytree(root, tmp_path / str(number)))
        if os.name != "nt":  # where a mapped file cannot be harmed
            copy.search(QUERY, record=False)  # This maps them, as a running server would have.
        DAMAGE[harm](copy.path / file.relative_to(root))
        try:
            assert state(copy) == expected, file
        except DamageError as error:
            assert "check --repair" in str(error)
        report = copy.check()
        assert not report.ok and file.name in report.problems[0], file
        assert copy.check(repair=True).ok and copy.check().problems == [], file
        assert state(copy) == expected, file


def test_one_altered_bit_in_the_catalog(used, tmp_path):
    expected, size = state(used), file_of(used, "catalog.duckdb").stat().st_size
    found = 0
    for place in range(size - 5000, 0, -size // 3):
        copy = Collection(shutil.copytree(used.path, tmp_path / str(place)))
        flip_bit(file_of(copy, "catalog.duckdb"), place)
        found += bool(copy.check(repair=True).problems)  # A free block does no harm.
        assert state(copy) == expected
    assert found


@pytest.mark.parametrize(
    ("module", "name", "error"),
    [
        (catalog, "read_every_block", duckdb.IOException("could not read")),
        (salvage, "examine", DamageError("misread")),
    ],
)
def test_one_failed_read_is_not_damage(used, monkeypatch, module, name, error):
    errors, real = [error], getattr(module, name)

    def fail_once(*arguments):
        if errors:
            raise errors.pop()
        return real(*arguments)

    monkeypatch.setattr(module, name, fail_once)
    report = used.check(repair=True)
    assert (report.ok, report.problems, report.repairs) == (True, [], [])


def test_a_failing_drive_is_not_repaired(used, monkeypatch):
    def fail(*arguments, **options):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr("cbir_index.store.files.checksum_of", fail)
    with pytest.raises(StorageError, match="input/output error"):
        used.check(repair=True)


def test_damaged_state_is_salvaged_and_never_overwritten(used):
    for _ in range(40):
        used.select(used.search(QUERY).search_id, 1)
    before, path = made_by_users(used), file_of(used, "state.sqlite")
    used.close()
    flip_bit(path, 3)  # the signature
    assert not used.check().ok and used.check(repair=True).ok and made_by_users(used) == before

    used.close()
    data = bytearray(path.read_bytes())
    page = data.index(before[0][20][-2]) // 4096 * 4096  # one that holds searches
    data[page : page + 4096] = bytes(4096)
    path.write_bytes(data)
    assert "salvaged" in used.check(repair=True).repairs[0] and used.check().ok
    after = made_by_users(used)
    assert after[1:] == before[1:] and 35 <= len(after[0]) < 41 and {*after[0]} < {*before[0]}
    kept = [each.read_bytes() for each in Path(used.path).glob("damaged-*state.sqlite")]
    assert len(kept) == 2 and data in kept
    assert int(used.search(QUERY).search_id) > before[0][-1][0]


def test_an_altered_example_goes_alone(used):
    used.teach("concept", "road", draw("city", 1), defer=True)
    png, path = made_by_users(used)[3][1][1], file_of(used, "state.sqlite")
    used.close()
    flip_bit(path, path.read_bytes().index(png[len(png) // 2 :][:12]))
    assert not used.check().ok and used.check(repair=True).ok
    assert [each.label for each in used.labels()] == ["sky"]


def test_both_manifests_lost(used):
    expected = state(used)
    for manifest in Path(used.path).glob("manifest.*"):
        manifest.unlink()
    assert used.check(repair=True).ok and state(used) == expected


@pytest.mark.parametrize("name", ["keys.npy", "classic.faiss", "classic-fit.npz"])
def test_derivable_files_need_no_photos(used, library, name):
    expected = state(used)
    shutil.rmtree(library)
    used.close()
    flip_bit(file_of(used, f"vectors/*.{name}"), -9)
    report = used.check(repair=True)
    assert (report.ok, report.owed) == (True, []) and state(used) == expected


@pytest.mark.parametrize("name", ["color.faiss", "entries.npy"])
@pytest.mark.parametrize("obstacle", ["away", "interrupted"])
def test_pending_work_is_remembered(used, library, tmp_path, name, obstacle):
    def interrupt(*progress):
        raise KeyboardInterrupt

    expected = state(used)
    used.close()
    flip_bit(file_of(used, f"vectors/*.{name}"), -9)
    if obstacle == "away":
        library.rename(tmp_path / "away")
        assert not used.check(repair=True).ok
        (tmp_path / "away").rename(library)
    else:
        with pytest.raises(KeyboardInterrupt):
            Collection(used.path, progress=interrupt).check(repair=True)
    report = used.check()
    assert not report.ok and "images still wait for paper" in report.owed[0]
    assert used.info().images == 61
    used.index(library / "city")
    assert used.check().ok and state(used) == expected


def test_a_repair_without_the_model_file(indexed, library, tmp_path):
    graph = "own (float[1,3,8,8] x) => (float[1,192] y) { y = Flatten(x) }"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}')
    onnx.save(model, tmp_path / "own.onnx")
    indexed.index(library, model=tmp_path / "own.onnx")
    (tmp_path / "own.onnx").rename(tmp_path / "away")
    indexed.close()
    flip_bit(file_of(indexed, "vectors/*.model-*"), -9)
    report = indexed.check(repair=True)
    assert not report.ok and "own.onnx" in report.repairs[-1] and "60 images" in report.owed[0]
    assert len(indexed.search(library / "city/city-1.jpg", method="classic").hits) == 20
    (tmp_path / "away").rename(tmp_path / "own.onnx")
    assert indexed.check(repair=True).ok and indexed.search(QUERY).method == "learned"
