"""Vectors to Parquet and NPZ files, a block at a time."""

import glob
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import duckdb
import numpy as np

from cbir_index.arrays import Array, Floats, Ints
from cbir_index.errors import CbirError
from cbir_index.store.catalog.connection import gist, register
from cbir_index.store.catalog.table_files import scratch_connection
from cbir_index.store.files import utf8_path
from cbir_index.text import encodable

_VALUES_A_BLOCK = 2_000_000
_ROW_STEP = 2048  # DuckDB's row groups come in multiples of this.
_PLAIN = "DICTIONARY_SIZE_LIMIT 0"  # Looking for repeats among floats only takes time.


class Export(NamedTuple):
    """What to write. The functions give the paths and the vectors of some of the rows."""

    rows: Ints
    image_ids: Ints
    at: Floats | None  # seconds into a video, or None if there is no video
    paths: Callable[[Ints], list[str]]
    vectors: Callable[[Ints], Array]

    @property
    def dimensions(self) -> int:
        return self.vectors(self.rows[:1]).shape[1]

    @property
    def block_rows(self) -> int:
        return _ROW_STEP * min(8, max(1, _VALUES_A_BLOCK // self.dimensions // _ROW_STEP))

    def blocks(self) -> Iterator[slice]:
        step = self.block_rows
        return (slice(start, start + step) for start in range(0, len(self.rows), step))


def write_npz(path: str, export: Export) -> None:
    count, parts = len(export.rows), [export.rows[block] for block in export.blocks()]
    longest = max(max(map(len, export.paths(rows))) for rows in parts)
    with zipfile.ZipFile(path, "w") as archive:

        def add(name: str, kind: str, shape: tuple[int, ...], blocks: Iterable[Array]) -> None:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                header = {"descr": kind, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
                for block in blocks:
                    file.write(np.asarray(block, kind).tobytes())

        add("image_ids", "<i8", (count,), [export.image_ids])
        add("paths", f"<U{longest}", (count,), (np.array(export.paths(rows)) for rows in parts))
        kind = export.vectors(export.rows[:1]).dtype.str
        add("vectors", kind, (count, export.dimensions), map(export.vectors, parts))
        if export.at is not None:
            add("at", "<f4", (count,), [export.at])


def write_parquet(path: str, export: Export) -> None:
    """DuckDB cannot append to a Parquet file, so each block becomes one, and it joins those."""
    folder, name = os.path.split(path)
    names = [f"v{place}" for place in range(export.dimensions)]
    at = "" if export.at is None else ', "at"'
    select = f"SELECT image_id, path, [{', '.join(names)}] AS vector{at} FROM block"
    with (
        tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch,
        utf8_path(folder, name) as target,
        scratch_connection() as connection,
    ):
        connection.execute("SET threads = 1; SET enable_external_file_cache = false")
        parts: list[str] = []
        beside = os.path.join(os.path.dirname(target), os.path.basename(scratch))
        try:
            for block in export.blocks():
                rows = export.rows[block]
                paths = [encodable(each) for each in export.paths(rows)]
                columns = dict(zip(names, export.vectors(rows).T, strict=True))
                columns["image_id"] = export.image_ids[block]
                if export.at is not None:
                    columns["at"] = export.at[block]
                register(connection, "block", {"path": paths, **columns})
                parts.append(os.path.join(beside, f"{len(parts)}.parquet"))
                connection.execute(f"COPY ({select}) TO ? (FORMAT parquet, {_PLAIN})", parts[-1:])
            connection.execute(
                "COPY (FROM read_parquet($parts, hive_partitioning = false)) TO $target"
                f" (FORMAT parquet, {_PLAIN}, ROW_GROUP_SIZE {export.block_rows},"
                " USE_TMP_FILE false)",
                {"parts": [glob.escape(each) for each in parts], "target": target},
            )
        except duckdb.IOException as error:
            raise CbirError(f"cannot write in {folder}: {gist(error)}") from error
