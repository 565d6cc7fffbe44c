"""The quality of indexed files. Each content is decoded once, and its measures are cached."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Ints
from cbir_index.datasets.quality import SIDE, VERSION, Quality, measure_quality
from cbir_index.errors import ImageError, StorageError
from cbir_index.images.decode import load_picture
from cbir_index.media.io_map import io_filter
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.workers.pools import local_pool, map_batches


class _File(NamedTuple):
    key: int
    path: str
    bytes: int
    modified_ns: int


def qualities(store: Store, snapshot: Snapshot, rows: Ints) -> Floats:
    """Softness and contrast for each row; NaN if its file is away or has changed."""
    query = "SELECT content_key, softness, contrast FROM qualities WHERE version = ?"
    known = {key: values for key, *values in store.cache.rows(query, [VERSION])}
    keys = snapshot.entries(rows)["key"].tolist()
    owed = rows[[key not in known for key in keys]]
    stamps = snapshot.entries(owed)[["key", "bytes", "modified_ns"]].tolist()
    files = [
        _File(key, path, size, modified)
        for (key, size, modified), path in zip(stamps, snapshot.paths(owed), strict=True)
    ]
    files = list({each.key: each for each in io_filter(_is_as_indexed, files)}.values())
    done = 0
    with local_pool(len(files)) as pool:
        for batch, measured in map_batches(pool, _measure, files, crashed=lambda file: None):
            known |= {key: list(quality) for key, quality in measured.items()}
            _remember(store, measured)
            store.progress("Looking at images", done := done + len(batch), len(files))
    return np.array([known.get(key, (np.nan, np.nan)) for key in keys]).reshape(-1, 2)


def _is_as_indexed(file: _File) -> bool:
    try:
        status = os.stat(file.path)
    except OSError:
        return False
    return (status.st_size, status.st_mtime_ns) == (file.bytes, file.modified_ns)


def _measure(files: Sequence[_File]) -> dict[int, Quality]:
    measured = {}
    for file in files:
        with suppress(ImageError):
            picture = load_picture(file.path, side=SIDE)
            measured[file.key] = measure_quality(picture.pixels)
    return measured


def _remember(store: Store, measured: dict[int, Quality]) -> None:
    """A read-only collection measures again next time."""
    with suppress(StorageError), store.cache.writing(durable=False) as transaction:
        rows = [(key, VERSION, *quality) for key, quality in measured.items()]
        transaction.executemany("REPLACE INTO qualities VALUES (?, ?, ?, ?)", rows)
