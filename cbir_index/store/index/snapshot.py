"""One whole state of the index: its items, which are numbered as rows, and their tables."""

import json
import os
from collections.abc import Collection, Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints, Mask, spread_ranges
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.extractors.built_in import built_in_extractors
from cbir_index.extractors.extractor import Extractor
from cbir_index.extractors.metadata import DETAILS, FACTS, NO_FACTS
from cbir_index.spaces.built_in import built_in_spaces
from cbir_index.spaces.space import Fit, Space
from cbir_index.store.files import Checksum, verify
from cbir_index.store.index.columns import MappedFile
from cbir_index.store.index.entries import ENTRIES, ENTRY, KEYS, PATHS, find_keys, path_key
from cbir_index.store.index.fits import unpack
from cbir_index.store.index.manifest import ITEMS, SPACE_TABLE, Manifest
from cbir_index.store.index.nearest import nearest_rows
from cbir_index.store.index.table import Items, Segment, Table
from cbir_index.store.layout import VECTORS
from cbir_index.system import allow_open_files


class SkippedFile(NamedTuple):
    """Why a file was not indexed, and what it was then, so that it is not read again."""

    reason: str
    bytes: int
    changed_ns: int  # the status-change time, which moves with permissions too
    decoders: str = ""  # the version of those that refused it
    needs_extra: str = ""  # its kind, if only an extra that was not installed reads that


class Additions(NamedTuple):
    """What a program has given a collection beside the built-in ones."""

    extractors: Sequence[Extractor] = ()
    spaces: Sequence[Space] = ()


class Snapshot:
    """Reads one state of the index. Masks and lookups are of the rows that stand for files."""

    def __init__(
        self,
        folder: str,
        manifest: Manifest,
        additions: Additions = Additions(),  # noqa: B008
        earlier: "Snapshot | None" = None,
    ) -> None:
        """Maps all files, so that a writer may delete them. `earlier` lends those that it has."""
        self.manifest, self.additions = manifest, additions
        self.folder = os.path.join(folder, VECTORS)
        known, mapped = (earlier.files, earlier._mapped) if earlier else ({}, {})
        self.files: dict[str, Checksum] = {x.name: known.get(x.name, x) for x in manifest.files()}
        self.verify()
        allow_open_files(len(self.files))
        self._mapped: dict[str, MappedFile] = {
            name: mapped.get(name) or MappedFile(self.folder, name) for name in self.files
        }
        segments = {
            name: [Segment(files, self._mapped) for files in each]
            for name, each in manifest.tables.items()
        }
        self.items = Items(segments.pop(ITEMS, []), manifest.next_serial)
        self.tables = {name: Table(each, self.items) for name, each in segments.items()}
        self._fits: dict[str, Fit] = {}
        self._covered: dict[tuple[str, ...], Mask] = {}
        self.extractors = [*built_in_extractors(manifest.models), *additions.extractors]
        self.spaces = {x.name: x for x in (*built_in_spaces(manifest.models), *additions.spaces)}
        declared = [(column, each.name) for each in self.extractors for column in each.columns]
        declared += [
            (x.column, SPACE_TABLE.format(x.name)) for x in self.spaces.values() if x.project
        ]
        self._table_names = {c: name for name, each in self.tables.items() for c in each.columns}
        self._table_names |= declared
        if twice := [column for column, name in declared if self._table_names[column] != name]:
            raise UsageError(f"two extractors or spaces have the column {twice[0]!r}; rename one")

    def verify(self) -> None:
        """Raise `DamageError` if a file has changed: reading a cut mapping would crash."""
        self.files = {name: verify(self.folder, file) for name, file in self.files.items()}

    def skipped(self) -> dict[str, SkippedFile]:
        text = self._contents(self.manifest.skipped) if self.manifest.skipped else b"{}"
        return {path: SkippedFile(*values) for path, values in json.loads(text).items()}

    def fit(self, space: str) -> Fit:
        if space not in self._fits:
            self._fits[space] = unpack(self._contents(self.manifest.fits[space].file))
        return self._fits[space]

    def _contents(self, file: Checksum) -> bytes:
        return self._mapped[file.name].data[:]

    # Items

    @cached_property
    def rows(self) -> int:
        return int(self.items.starts[-1])

    @cached_property
    def live(self) -> Mask:
        """The rows that are not deleted, one for each file."""
        live = self.items.live
        return live & (self._frames == 0) if self.manifest.has_frames else live

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.live))

    @cached_property
    def _frames(self) -> Ints:
        return self.field("frame")

    def field(self, name: str) -> Array:
        """One field of the entries, for every row."""
        fields = [each.files[0].rows[name] for each in self.items.column(ENTRIES).shards]
        return np.concatenate([np.empty(0, ENTRY[name]), *fields])

    def entries(self, rows: Ints) -> Array:
        return self.items.take(ENTRIES, rows) if self.rows else np.empty(0, ENTRY)

    def paths(self, rows: Ints) -> list[str]:
        return os.fsdecode(b"\0".join(self.items.take(PATHS, rows))).split("\0")[: len(rows)]

    def file_rows(self, rows: Ints) -> Ints:
        """For each item, the row that stands for its file."""
        return rows - self._frames[rows] if self.manifest.has_frames else rows

    def with_frames(self, files: Mask) -> Mask:
        """All items of these files."""
        return files[np.arange(self.rows) - self._frames] if self.manifest.has_frames else files

    def items_of(self, files: Ints) -> tuple[Ints, Ints]:
        """All items of these files, each beside its file's position among them."""
        if not self.manifest.has_frames:
            return np.arange(len(files)), files
        return spread_ranges(files, self._firsts[self._firsts.searchsorted(files, "right")])

    @cached_property
    def _firsts(self) -> Ints:
        return np.append(np.flatnonzero(self._frames == 0), self.rows)

    def find(self, keys: Sequence[int] | Ints) -> tuple[Ints, Ints]:
        """Every live row that has one of these content or path keys, beside that key's position."""
        found = [np.empty((2, 0), np.int64)]
        for segment, start in zip(self.items.segments, self.items.starts, strict=False):
            if segment.size:
                owners, rows = find_keys(segment.indexes[KEYS].rows, keys)
                found.append(np.array([owners, rows + start]))
        owners, rows = np.concatenate(found, axis=1)
        return owners[self.live[rows]], rows[self.live[rows]]

    def rows_of_paths(self, paths: Sequence[str]) -> Ints:
        """The row of each absolute path, or -1."""
        rows = np.full(len(paths), -1)
        owners, found = self.find([path_key(path) for path in paths])
        rows[owners] = found
        return rows

    def at_or_under(self, paths: Sequence[str]) -> Mask:
        """Which live rows are one of these files, or lie in one of these folders."""
        inside = np.zeros(self.rows, bool)
        rows = self.rows_of_paths(paths)
        inside[rows[rows >= 0]] = True
        shards = self.items.column(PATHS).shards
        for folder in (path for path, row in zip(paths, rows, strict=True) if row < 0 and shards):
            prefix = os.fsencode(os.path.join(folder, ""))
            inside |= np.concatenate([each.start_with(prefix) for each in shards])
        return inside & self.live

    def with_ids(self, image_ids: Ints) -> Mask:
        """Which live rows have one of these ids."""
        return np.isin(self.field("image_id"), image_ids) & self.live

    # Tables

    def table(self, name: str) -> Table:
        """The table with this column, or else that of this extractor. It may be empty."""
        return self.tables.get(self._table_names.get(name, name)) or Table([], self.items)

    def covered(self, *columns: str) -> Mask:
        """The live files that have all these columns."""
        if columns not in self._covered:
            masks = (self.table(name).covered for name in columns)
            self._covered[columns] = reduce(np.logical_and, masks, self.live)
        return self._covered[columns]

    def lacking(self, *columns: str) -> int:
        """How many live files do not."""
        return self.count - int(np.count_nonzero(self.covered(*columns)))

    def due(self, also: Collection[str] = ()) -> list[Extractor]:
        """The extractors that an index run applies, with those on demand that are named."""
        return [each for each in self.extractors if not each.on_demand or each.name in also]

    def pending(self, extractor: Extractor) -> Mask:
        """The live files that an extractor has yet to cover, in its present version."""
        table = self.tables.get(extractor.name) or Table([], self.items)
        pending = self.live & ~table.covers(np.arange(self.rows), extractor.version)
        pending[pending] = self.entries(np.flatnonzero(pending))["bytes"] > 0
        return pending

    def has(self, name: str, rows: Ints) -> Mask:
        return self.table(name).covers(rows)

    def take(self, name: str, rows: Ints) -> Array:
        """A column's row for each of some items, which must have one. Of several, the first."""
        table = self.table(name)
        places, found = table.rows_of(rows)
        if not table.has_one_row_each:
            found = found[np.unique(places, return_index=True)[1]]
        if len(found) < len(rows) or name not in table.columns:
            raise NotFoundError(f"some images have no `{name}` yet; `cbir index` describes them")
        return table.take(name, found)

    def take_or(self, name: str, rows: Ints, default: Array) -> Array:
        """As `take`, with a stated value for the items that the column does not cover."""
        taken = np.full(len(rows), default)
        if (held := self.has(name, rows)).any():
            taken[held] = self.take(name, rows[held])
        return taken

    def find_in(self, column: str, keys: Sequence[int] | Ints) -> tuple[Ints, Ints]:
        """As `find`, among the rows that have a column."""
        owners, rows = self.find(keys)
        held = self.has(column, rows)
        return owners[held], rows[held]

    def facts(self, rows: Ints) -> Array:
        """`taken_at`, `latitude` and `longitude`; NaT or NaN where they are not known."""
        return self.take_or(FACTS, rows, NO_FACTS)

    @cached_property
    def all_facts(self) -> Array:
        return self.facts(np.arange(self.rows))

    def details(self, rows: Ints) -> list[dict[str, Any]]:
        """Those of `metadata.FIELDS` that each file has."""
        return [json.loads(each) for each in self.take_or(DETAILS, rows, np.array(b"{}", object))]

    def nearest_rows(
        self, space: str, query: Array, count: int, allowed: Mask | None = None
    ) -> Ints:
        """About the `count` nearest rows of the space's table, among the allowed files or all.

        A space without an ANN index also takes several queries, and gives as many rows for each.
        """
        table = self.table(self.spaces[space].column)
        owners = table.is_current
        if allowed is not None:
            owners = table.owners_among(self.with_frames(allowed & self.live))
        if count >= table.starts[-1]:
            return np.flatnonzero(table.for_each_row(owners))
        return nearest_rows(table, self.spaces[space], query, count, owners)

    def nearest(self, space: str, query: Array, count: int, allowed: Mask | None = None) -> Ints:
        """The items that `nearest_rows` belong to."""
        rows = self.nearest_rows(space, query, count, allowed)
        return self.table(self.spaces[space].column).items_of(rows)
