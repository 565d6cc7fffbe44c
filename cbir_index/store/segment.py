"""An immutable run of items: files for each column, and a bitmap of deleted rows."""

import os
import zlib
from functools import cached_property
from typing import cast

import numpy as np

from cbir_index.arrays import Array, Floats, Ints, Mask
from cbir_index.store.columns import KINDS, ArrayColumn, BytesColumn
from cbir_index.store.entries import ENTRIES, KEYS, PATHS, spread_ranges
from cbir_index.store.manifest import SegmentFiles
from cbir_index.store.vectors import FlatColumn, Shortlist

_MOST_REACH = 0.6  # Past this share of the rows, a flat scan is as fast, and exact.


def live_rows(dead: str, count: int) -> Mask:
    if not dead:
        return np.ones(count, bool)
    packed = np.frombuffer(zlib.decompress(bytes.fromhex(dead)), np.uint8)
    return np.unpackbits(packed, count=count) == 0


class Segment:
    """Maps all its files at once, so that it stays readable after a writer deletes them."""

    def __init__(self, folder: str, files: SegmentFiles) -> None:
        self.files = files
        self.columns = {
            name: KINDS[kind](folder, seals) for name, (kind, seals) in files.columns.items()
        }
        self._shortlists = {
            name: Shortlist(folder, seal.name) for name, seal in files.shortlists.items()
        }
        self.entries = cast(ArrayColumn, self.columns[ENTRIES]).rows

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def keys(self) -> Array:
        return cast(ArrayColumn, self.columns[KEYS]).rows

    @cached_property
    def live_items(self) -> Mask:
        return live_rows(self.files.dead, len(self))

    @cached_property
    def live(self) -> Mask:
        """The rows that are not deleted, and stand for a file."""
        if self.files.has_frames:
            return self.live_items & (self.entries["frame"] == 0)
        return self.live_items

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.live))

    def with_frames(self, files: Mask) -> Mask:
        if self.files.has_frames:
            return files[np.arange(len(self)) - self.entries["frame"]]
        return files

    def items_of(self, files: Ints) -> tuple[Ints, Ints]:
        """All rows of these files, each beside its file's position."""
        if not self.files.has_frames:
            return np.arange(len(files)), files
        starts = np.append(np.flatnonzero(self.entries["frame"] == 0), len(self))
        return spread_ranges(files, starts[starts.searchsorted(files, "right")])

    def files_without(self, files: Mask) -> SegmentFiles:
        dead = self.with_frames(files) | ~self.live_items
        return self.files._replace(dead=zlib.compress(np.packbits(dead).data).hex())

    def under(self, folder: str) -> Mask:
        """Which rows' paths lie in a folder, at any depth."""
        prefix = os.fsencode(os.path.join(folder, ""))
        return cast(BytesColumn, self.columns[PATHS]).start_with(prefix)

    def nearest(
        self, name: str, query: Array, count: int, files: Mask | None, reach: float
    ) -> tuple[Floats, Ints]:
        """Distances and rows of about the `count` nearest items of these live files, or of all."""
        allowed = self.live_items if self.files.dead else None
        allowed = allowed if files is None else self.with_frames(files)
        available = len(self) if allowed is None else int(np.count_nonzero(allowed))
        if not available:
            return np.empty(0), np.empty(0, np.int64)
        column = cast(FlatColumn, self.columns[name])
        reach = max(reach * len(self), 8 * count) / available
        if name in self._shortlists and reach < _MOST_REACH:
            rows = self._shortlists[name].nearest(query, count, allowed, reach)
            if len(rows) >= count:
                # Exact, so that they compare with the distances from other segments.
                return column.distances(query, rows), rows
        return column.nearest(query, count, allowed)
