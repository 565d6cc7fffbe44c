"""An immutable run of images: one FAISS file for each column, and a bitmap of deleted rows."""

import os
import zlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from cbir_index.arrays import Array, Floats, Ints, Mask
from cbir_index.extractors.description import COLOR
from cbir_index.spaces.spaces import CLASSIC, LEARNED
from cbir_index.store.entries import ENTRIES, ENTRY, PATHS
from cbir_index.store.manifest import ColumnFile, SegmentFiles
from cbir_index.store.vectors import Column, Shortlist

# The columns that get a shortlist, and the share of its rows that a query looks at. The better a
# column's vectors cluster, the less is needed.
SHORTLIST_REACH = {COLOR: 0.1, CLASSIC: 0.28, LEARNED: 0.14}


def row_type(name: str, file: ColumnFile) -> np.dtype[Any]:
    if name == ENTRIES:
        return ENTRY
    return np.dtype((file.dtype, (file.width,) if file.width else ()))


class Segment:
    """Maps all its files at once, so that it stays readable after a writer deletes them."""

    def __init__(self, folder: str, files: SegmentFiles) -> None:
        self.files = files
        self.columns = {
            name: Column(folder, file.seal.name, row_type(name, file))
            for name, file in files.columns.items()
        }
        self._shortlists = {
            name: Shortlist(folder, seal.name) for name, seal in files.shortlists.items()
        }
        self.entries = self.columns[ENTRIES].rows

    def __len__(self) -> int:
        return len(self.entries)

    @cached_property
    def live(self) -> Mask:
        if not self.files.dead:
            return np.ones(len(self), bool)
        packed = np.frombuffer(zlib.decompress(bytes.fromhex(self.files.dead)), np.uint8)
        return np.unpackbits(packed, count=len(self)) == 0

    def files_without(self, rows: Mask) -> SegmentFiles:
        return self.files._replace(dead=zlib.compress(np.packbits(rows | ~self.live).data).hex())

    def path_bytes(self, rows: Ints | Mask) -> list[bytes]:
        text = self.columns[PATHS].rows.data
        starts, lengths = self.entries["path_start"][rows], self.entries["path_length"][rows]
        return [
            bytes(text[start : start + length])
            for start, length in zip(starts.tolist(), lengths.tolist(), strict=True)
        ]

    def under(self, folder: str) -> Mask:
        """Which rows' paths lie in a folder, at any depth."""
        prefix, text = os.fsencode(os.path.join(folder, "")), self.columns[PATHS].rows
        inside = self.entries["path_length"] > len(prefix)
        if inside.any():
            count = len(text) - len(prefix)
            windows: Array = np.ndarray(count, f"S{len(prefix)}", text.data, strides=(1,))
            inside[inside] = windows[self.entries["path_start"][inside]] == prefix
        return inside

    def chunks(
        self, name: str, row: np.dtype[Any], wanted: Mask, step: int = 2048
    ) -> Iterator[Array]:
        """The wanted rows of a column. A model that this segment lacks gives zeros."""
        if name in self.columns:
            yield from self.columns[name].chunks(wanted, step)
            return
        for start in range(0, len(self), step):
            if count := np.count_nonzero(wanted[start : start + step]):
                yield np.zeros(count, row)

    def nearest(
        self, name: str, query: Array, count: int, allowed: Mask | None
    ) -> tuple[Floats, Ints]:
        """Distances and rows of about the `count` nearest. `allowed` holds no deleted row."""
        if allowed is None and self.files.dead:
            allowed = self.live
        available = len(self) if allowed is None else int(np.count_nonzero(allowed))
        if not available:
            return np.empty(0), np.empty(0, np.int64)
        reach = max(SHORTLIST_REACH.get(name, 1) * len(self), 8 * count) / available
        if name in self._shortlists and reach < 0.6:
            rows = self._shortlists[name].nearest(query, count, allowed, reach)
            if len(rows) >= count:
                # Exact, so that they compare with the distances from other segments.
                differences = self.columns[name].rows[rows] - query
                return np.einsum("ij,ij->i", differences, differences), rows
        return self.columns[name].nearest(query, count, allowed)
