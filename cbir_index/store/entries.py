"""What a segment records about each image beside its vectors, and how rows are found by key."""

import hashlib
import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints
from cbir_index.extractors.extractor import Columns, Extractor

ENTRIES = "entries"
PATHS = "paths"
KEYS = "keys"  # sorted pairs of a file's content or path key and its row

ENTRY = np.dtype(
    [
        ("serial", "<i8"),  # new whenever the row is written
        ("image_id", "<i8"),
        ("added", "<i8"),  # rises with the run in which the collection came to know the file
        ("hash", "S32"),
        ("key", "<i8"),
        ("path_key", "<i8"),
        ("bytes", "<i8"),
        ("modified_ns", "<i8"),
        ("width", "<i4"),
        ("height", "<i4"),
        ("frame", "<i4"),  # Frame 0 stands for the file, and a video's others follow it.
        ("at", "<f4"),  # seconds into a video; NaN for a still
    ]
)
# Big-endian, so that byte order is numeric order. NumPy searches strings in place, where it would
# first copy unaligned integers.
_PAIR = np.dtype([("key", ">i8"), ("row", ">u4")])
_PAIR_BYTES = np.dtype("S12")


class Extracted(NamedTuple):
    version: int
    columns: tuple[str, ...]


class Batch(NamedTuple):
    """New rows. An `image_id` of 0 asks for a new one; any other replaces that image."""

    entries: Array
    paths: list[str]
    columns: Columns
    extractors: dict[str, Extracted]  # that made the columns

    def take(self, places: Ints) -> "Batch":
        columns = {name: rows[places] for name, rows in self.columns.items()}
        paths = [self.paths[place] for place in places]
        return Batch(self.entries[places], paths, columns, self.extractors)


def new_entries(count: int) -> Array:
    entries = np.zeros(count, ENTRY)
    entries["at"] = np.nan
    return entries


def extracted_by(extractors: Sequence[Extractor]) -> dict[str, Extracted]:
    return {each.name: Extracted(each.version, each.columns) for each in extractors}


def content_key(content_hash: str | bytes) -> int:
    """The first 60 bits of a hash in hex: enough to tell apart billions of images."""
    return int(content_hash[:15], 16)


def path_key(path: str) -> int:
    return content_key(hashlib.sha256(b"path:" + os.fsencode(path)).hexdigest())


def sorted_keys(entries: Array) -> Array:
    rows = np.flatnonzero(entries["frame"] == 0)
    keys = np.concatenate([entries["key"][rows], entries["path_key"][rows]])
    order = np.argsort(keys, kind="stable")
    return _pairs(keys[order], np.tile(rows, 2)[order])


def find_keys(pairs: Array, keys: Sequence[int] | Ints) -> tuple[Ints, Ints]:
    """Every match in `sorted_keys`, as its position in `keys` and its row."""
    wanted = np.asarray(keys, np.int64)
    first, last = (np.searchsorted(pairs, _pairs(each, 0)) for each in (wanted, wanted + 1))
    owners, positions = spread_ranges(first, last)
    return owners, pairs[positions].view(_PAIR)["row"].astype(np.int64)


def spread_ranges(first: Ints, last: Ints) -> tuple[Ints, Ints]:
    """All positions in the ranges `first[i]:last[i]`, each beside its `i`."""
    lengths = last - first
    owners = np.repeat(np.arange(len(first)), lengths)
    return owners, np.arange(len(owners)) + (last - np.cumsum(lengths))[owners]


def _pairs(keys: Ints, rows: Ints | int) -> Array:
    pairs = np.empty(len(keys), _PAIR)
    pairs["key"], pairs["row"] = keys, rows
    return pairs.view(_PAIR_BYTES)
