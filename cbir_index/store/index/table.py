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


def first_of_run(owners: Array) -> int:
    """The first serial, if the others follow it without a gap and each has one row; or else 0."""
    unbroken = (
        len(owners) and (np.diff(owners["serial"]) == 1).all() and (owners["rows"] == 1).all()
    )
    return int(owners["serial"][0]) if unbroken else 0


def new_owners(serials: Ints, counts: Ints | int, versions: Ints | int, generation: int) -> Array:
    owners = np.empty(len(serials), OWNER)
    owners["serial"], owners["rows"] = serials, counts
    owners["version"], owners["written"] = versions, generation
    return owners


class Segment:
    """The mapped files of one run of rows."""

    def __init__(self, files: SegmentFiles, mapped: Mapping[str, MappedFile]) -> None:
        self.files, self._owners = files, mapped[files.owners.name]
        self.first_serial = files.first_serial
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

    @property
    def serials(self) -> Ints | slice:
        """Its owners, as an index into an array by serial. A slice spares reading a large list."""
        first = self.first_serial
        return slice(first, first + len(self.owners)) if first else self.owners["serial"]


class UnsavedSegment(Segment):
    """Rows that are only in memory."""

    def __init__(self, serials: Ints, rows: Rows) -> None:
        self.owners = new_owners(serials, rows.counts, rows.versions, 0)
        self.first_serial = 0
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

    def of_owners(self, by_serial: Array) -> Array:
        return np.concatenate([by_serial[:0], *(by_serial[x.serials] for x in self.segments)])

    @cached_property
    def owner_serials(self) -> Ints:
        return self.of_owners(np.arange(self.serial_count, dtype=np.int32))

    @cached_property
    def latest(self) -> Ints:
        """For each serial, its last place among the owners, or -1."""
        places, end = np.full(self.serial_count, -1, np.int32), 0
        for each in self.segments:
            places[each.serials] = np.arange(end, end := end + len(each.owners), dtype=np.int32)
        return places

    @cached_property
    def is_latest(self) -> Mask:
        """Which owners no later listing has replaced."""
        places = self.of_owners(self.latest)
        return places == np.arange(len(places), dtype=np.int32)

    @cached_property
    def has_one_row_each(self) -> bool:
        return all(x.first_serial or (x.owners["rows"] == 1).all() for x in self.segments)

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
    def _has_row(self) -> Mask:
        parts = (
            np.ones(x.size, bool) if x.first_serial else x.owners["rows"] for x in self.segments
        )
        return np.concatenate([np.empty(0, bool), *parts], dtype=bool, casting="unsafe")

    def for_each_row(self, of_owners: Array) -> Array:
        return of_owners if self.has_one_row_each else of_owners[self._has_row]

    @cached_property
    def serials(self) -> Ints:
        return self.for_each_row(self.owner_serials)

    @cached_property
    def live(self) -> Mask:
        return self.for_each_row(self.is_latest)

    @cached_property
    def is_current(self) -> Mask:
        """Which owners are neither deleted nor replaced."""
        return self.is_latest & self._has_row

    def by_serial(self, values: Array, fill: int, count: int = 0) -> Array:
        """A value of each live item at its serial, and `fill` at the others."""
        spread = np.full(max(count, self.serial_count), fill, values.dtype)
        for each, start in zip(self.segments, self.starts, strict=False):
            own = values[start : start + each.size]
            if each.size < len(each.owners):
                spread[each.serials] = fill
                spread[self.serials[start : start + each.size]] = own
            else:
                spread[each.serials] = own
        return spread

    @cached_property
    def row_of_serial(self) -> Ints:
        """-1 for an item that has been deleted."""
        return self.by_serial(np.arange(self.starts[-1], dtype=np.int32), -1)


class Table(SegmentedRows):
    """An extractor's or a space's rows, joined to the items of a snapshot."""

    def __init__(self, segments: Sequence[Segment], items: Items, serial_count: int = 0) -> None:
        super().__init__(segments, max(serial_count, items.serial_count))
        self.items = items

    @cached_property
    def covered(self) -> Mask:
        """Which live items the table has an answer for, though that may be no row at all."""
        return self.items.for_each_row(self.items.of_owners(self.latest >= 0)) & self.items.live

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
        return self.items.row_of_serial[self.owner_serials[owners]].astype(np.int64)

    def owners_among(self, items: Mask) -> Mask:
        """Which owners are the present listings of these live items."""
        return self.is_latest & self.of_owners(self.items.by_serial(items, 0, self.serial_count))

    @cached_property
    def is_current(self) -> Mask:
        """Which owners are neither deleted nor replaced."""
        return self.owners_among(self.items.live)

    def copy_of(self, items: Ints) -> Rows:
        """The rows of these items, all of which must be covered."""
        owners, rows = self.owners[self.latest[self.items.serials[items]]], self.rows_of(items)[1]
        columns = {name: self.take(name, rows) for name in self.columns}
        return Rows(columns, owners["rows"], owners["version"])
