from pathlib import Path

import duckdb
import numpy as np
import pytest

from cbir_index import Collection, Extractor, Space
from cbir_index.errors import CbirError
from cbir_index.store.catalog import vector_files


@pytest.mark.parametrize("space", [None, "color", "codes"])
def test_files_hold_what_python_gets(indexed, library, cbir, tmp_path, monkeypatch, space):
    monkeypatch.setattr(vector_files.Export, "block_rows", 25)
    indexed.remove(library / "city/city-1.jpg")
    found, chosen = indexed.vectors(space), ["--space", space] if space else []
    assert (
        sorted(zip(found.image_ids, found.paths, strict=True))
        == indexed.sql_table("select image_id, path from images order by 1")[1]
    )
    folder = tmp_path / "out [1]"
    folder.mkdir()
    for name in ("all.npz", "all.parquet"):
        assert (
            cbir("vectors", "--output", folder / name, *chosen, "--format", "json").json["rows"]
            == 59
        )
    assert len(list(folder.iterdir())) == 2
    with np.load(folder / "all.npz") as arrays:
        assert list(arrays) == ["image_ids", "paths", "vectors"]
        assert all(np.array_equal(arrays[name], getattr(found, name)) for name in arrays)
    columns = duckdb.read_parquet(
        str((folder / "all.parquet").rename(tmp_path / "a.parquet"))
    ).fetchnumpy()
    assert list(columns) == ["image_id", "path", "vector"]
    assert list(columns["path"]) == found.paths and (columns["image_id"] == found.image_ids).all()
    assert np.array_equal(np.stack(columns["vector"]), found.vectors)


def test_writing_a_file_gives_the_same_type_without_the_rows(indexed, tmp_path):
    held, written = indexed.vectors(), indexed.vectors(output=tmp_path / "a.npz")
    assert (type(written), written.path, held.path) == (type(held), str(tmp_path / "a.npz"), None)
    assert (written.rows, written.dimensions) == (held.rows, held.dimensions) == held.vectors.shape
    assert (written.paths, len(written.image_ids), len(written.vectors)) == ([], 0, 0)


def test_every_row_of_an_image_is_exported(library, tmp_path):
    def two_rows_for_some(items):
        owners = [at for at, item in enumerate(items) if "city-1" in item.path for _ in "ab"]
        return {"item": np.array(owners, int), "side": np.eye(2)[np.arange(len(owners)) % 2]}

    sides = Extractor("sides", 1, ("side",), two_rows_for_some)
    with Collection(tmp_path / "c", extractors=[sides], spaces=[Space("s", ("side",))]) as photos:
        photos.index(library / "city")
        found = photos.vectors("s")
        photos.vectors("s", output=tmp_path / "a.npz")
    names = [Path(each).stem for each in found.paths]
    assert sorted(names) == ["city-1", "city-1", "city-10", "city-10"]
    assert found.vectors.tolist() == [[1, 0], [0, 1]] * 2
    with np.load(tmp_path / "a.npz") as arrays:
        assert all(np.array_equal(arrays[name], getattr(found, name)) for name in arrays)


def test_an_exported_vector_finds_its_image_at_the_plain_cosine(indexed):
    found = indexed.vectors()
    hits = indexed.search(vector=found.vectors[7]).hits
    assert hits[0].path == found.paths[7]
    cosines = dict(zip(found.paths, found.vectors @ found.vectors[7], strict=True))
    assert [hit.similarity for hit in hits] == pytest.approx(
        [cosines[x.path] for x in hits], abs=1e-5
    )
    for vector in (found.vectors[7][1:], found.vectors[7] * np.nan):
        with pytest.raises(CbirError, match=r"shape|NaN"):
            indexed.search(vector=vector)


def test_a_model_s_raw_output(empty, library):
    empty.index(library / "city", model="fast")
    raw = empty.vectors("model")
    assert (raw.vectors.shape, raw.vectors.dtype) == ((10, 960), np.float32)
    assert empty.vectors().space == "learned"
    assert empty.search(vector=raw.vectors[3]).hits[0].path == raw.paths[3]


def test_wrong_requests_name_the_fix(indexed, cbir, tmp_path):
    for arguments, message in (
        (["--output", tmp_path / "a.jpg"], ".parquet or .npz"),
        (["--output", tmp_path / "no/a.npz"], "cannot write"),
        (["--output", tmp_path / "a.npz", "--space", "model"], "--model"),
        (["--output", tmp_path / "a.npz", "--under", tmp_path / "no"], "no indexed image"),
    ):
        outcome = cbir("vectors", *arguments)
        assert outcome.status and message in outcome.err
