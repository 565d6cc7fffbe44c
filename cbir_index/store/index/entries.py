"""What the table of items records about each, and how its rows are found by key."""

import hashlib
import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints, spread_ranges
from cbir_index.extractors.extractor import Rows

ENTRIES = "entries"
PATHS = "paths"
KEYS = "keys"  # a segment's index: sorted pairs of a file's content or path key and its row

ENTRY = np.dtype(
    [
        ("serial", "<i8"),  # names the item in all tables: new for new contents, and kept in a move
        ("image_id", "<i8"),
        ("added", "<i8"),  # rises with the run in which the collection came to know the file
        ("hash", "S32"),
        ("key", "<i8"),
        ("path_key", "<i8"),
        ("bytes", "<i8"),  # 0 for an item without a file, which is never opened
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


class Batch(NamedTuple):
    """The items of whole files, and their rows by table.

    An `image_id` of 0 asks for one, and any other replaces that image. A `serial` of 0 asks for a
    new one, and any other keeps the rows that it has.
    """

    entries: Array
    paths: list[str]
    tables: dict[str, Rows]

    def take(self, places: Ints) -> "Batch":
        tables = {name: rows.take(places) for name, rows in self.tables.items()}
        return Batch(self.entries[places], [self.paths[place] for place in places], tables)


def new_entries(count: int) -> Array:
    entries = np.zeros(count, ENTRY)
    entries["at"] = np.nan
    return entries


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


def _pairs(keys: Ints, rows: Ints | int) -> Array:
    pairs = np.empty(len(keys), _PAIR)
    pairs["key"], pairs["row"] = keys, rows
    return pairs.view(_PAIR_BYTES)
