"""Tables: rows that belong to items, in immutable segments.

A segment lists its owners: the serial of each item that it covers, and how many rows that has. The
latest listing of a serial replaces any earlier one, so a table changes only by gaining a segment.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from cbir_index.arrays import Array, Ints, Mask, spread_ranges
from cbir_index.extractors.extractor import Rows
from cbir_index.store.index.columns import Column, MappedFile, Shard, UnsavedShard, shards_of
from cbir_index.store.index.manifest import SegmentFiles

OWNER = np.dtype(
    [
        ("serial", "<u4"),
        ("rows", "<u4"),
        ("version", "<i4"),  # of the extractor
        ("written", "<u4"),  # the generation
    ]
)


def new_owners(serials: Ints, counts: Ints | int, versions: Ints | int, generation: int) -> Array:
    owners = np.empty(len(serials), OWNER)
    owners["serial"], owners["rows"] = serials, counts
    owners["version"], owners["written"] = versions, generation
    return owners


class Segment:
    """The mapped files of one run of rows."""

    def __init__(self, files: SegmentFiles, mapped: Mapping[str, MappedFile]) -> None:
        self.files, self._owners = files, mapped[files.owners.name]
        self.columns = {name: shards_of(each, mapped) for name, each in files.columns.items()}
        self.indexes = {name: mapped[each.name] for name, each in files.indexes.items()}
        for name in self.indexes.keys() & self.columns.keys():
            for shard in self.columns[name]:  # An ANN index asks for a few scattered rows.
                shard.files[0].advise("MADV_RANDOM")

    @cached_property
    def owners(self) -> Array:
        return self._owners.rows

    @cached_property
    def size(self) -> int:
        return sum(map(len, next(iter(self.columns.values()), ())))


class UnsavedSegment(Segment):
    """Rows that are only in memory."""

    def __init__(self, serials: Ints, rows: Rows) -> None:
        self.owners = new_owners(serials, rows.counts, rows.versions, 0)
        self.columns = {x: [UnsavedShard(each)] for x, each in rows.columns.items() if len(each)}


class SegmentedRows:
    """Segments as one list of owners, and one of rows."""

    def __init__(self, segments: Sequence[Segment], serial_count: int) -> None:
        self.segments, self.serial_count = segments, serial_count
        self.columns = {name for each in segments for name in each.columns}
        self._columns: dict[str, Column] = {}

    @cached_property
    def starts(self) -> Ints:
        """Each segment's first row, and then the number of rows."""
        return np.cumsum([0, *(each.size for each in self.segments)])

    @cached_property
    def owners(self) -> Array:
        parts = [each.owners.view(np.uint8) for each in self.segments] or [np.empty(0, np.uint8)]
        return (np.concatenate(parts) if parts[1:] else parts[0]).view(OWNER)

    @cached_property
    def latest(self) -> Ints:
        """For each serial, its last place among the owners, or -1."""
        places = np.full(self.serial_count, -1, np.int32)
        places[self.owners["serial"]] = np.arange(len(self.owners), dtype=np.int32)
        return places

    @cached_property
    def is_latest(self) -> Mask:
        """Which owners no later listing has replaced."""
        flags = np.zeros(len(self.owners) + 1, bool)
        flags[self.latest] = True
        return flags[:-1]

    @cached_property
    def has_one_row_each(self) -> bool:
        return bool(self.starts[-1] == len(self.owners) and self.owners["rows"].all())

    @cached_property
    def bounds(self) -> Ints:
        """Each owner's first row, and then the number of rows."""
        return np.r_[0, np.cumsum(self.owners["rows"], dtype=np.int64)]

    def for_each_row(self, of_owners: Array) -> Array:
        return of_owners if self.has_one_row_each else np.repeat(of_owners, self.owners["rows"])

    def column(self, name: str) -> Column:
        if name not in self._columns:
            shards: list[Shard] = [s for each in self.segments for s in each.columns.get(name, ())]
            self._columns[name] = Column(shards)
        return self._columns[name]

    def take(self, column: str, rows: Ints) -> Array:
        return self.column(column).take(rows)


class Items(SegmentedRows):
    """The table of the items themselves. One that is listed without a row has been deleted."""

    @cached_property
    def serials(self) -> Ints:
        return self.for_each_row(self.owners["serial"])

    @cached_property
    def live(self) -> Mask:
        return self.for_each_row(self.is_latest)

    @cached_property
    def is_current(self) -> Mask:
        """Which owners are neither deleted nor replaced."""
        return self.is_latest & (self.owners["rows"] > 0)

    @cached_property
    def row_of_serial(self) -> Ints:
        """-1 for an item that has been deleted."""
        if self.has_one_row_each:
            return self.latest
        return np.r_[np.where(self.owners["rows"], self.bounds[:-1], -1), -1][self.latest]


class Table(SegmentedRows):
    """An extractor's or a space's rows, joined to the items of a snapshot."""

    def __init__(self, segments: Sequence[Segment], items: Items, serial_count: int = 0) -> None:
        super().__init__(segments, max(serial_count, items.serial_count))
        self.items = items

    @cached_property
    def covered(self) -> Mask:
        """Which live items the table has an answer for, though that may be no row at all."""
        return (self.latest >= 0)[self.items.serials] & self.items.live

    def covers(self, items: Ints, version: int | None = None) -> Mask:
        found = (owners := self.latest[self.items.serials[items]]) >= 0
        if version is not None:
            found[found] = self.owners["version"][owners[found]] == version
        return found

    def of_items(self, field: str) -> Ints:
        """A field of the owners for every item, with 0 for those that are not covered."""
        return np.r_[self.owners[field], 0][self.latest[self.items.serials]]

    def rows_of(self, items: Ints) -> tuple[Ints, Ints]:
        """All rows of these items, each beside its item's position among them."""
        owners = self.latest[self.items.serials[items]].astype(np.int64)
        known = np.flatnonzero(owners >= 0)
        if self.has_one_row_each:
            return known, owners[known]
        positions, rows = spread_ranges(self.bounds[owners[known]], self.bounds[owners[known] + 1])
        return known[positions], rows

    def items_of(self, rows: Ints) -> Ints:
        owners = rows if self.has_one_row_each else self.bounds.searchsorted(rows, "right") - 1
        return self.items.row_of_serial[self.owners["serial"][owners]].astype(np.int64)

    def owners_among(self, items: Mask) -> Mask:
        """Which owners are the present listings of these live items."""
        flags = np.zeros(len(self.owners) + 1, bool)
        flags[self.latest[self.items.serials[items]]] = True
        return flags[:-1]

    @cached_property
    def is_current(self) -> Mask:
        """Which owners are neither deleted nor replaced."""
        return self.owners_among(self.items.live)

    def copy_of(self, items: Ints) -> Rows:
        """The rows of these items, all of which must be covered."""
        owners, rows = self.owners[self.latest[self.items.serials[items]]], self.rows_of(items)[1]
        columns = {name: self.take(name, rows) for name in self.columns}
        return Rows(columns, owners["rows"], owners["version"])
