"""One whole state of the index, read without DuckDB. Rows are numbered across segments."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints, Mask
from cbir_index.spaces.spaces import Spaces, load_spaces
from cbir_index.store.entries import ENTRIES, ENTRY, KEYS, find_keys, path_key
from cbir_index.store.files import Seal, verify
from cbir_index.store.layout import VECTORS
from cbir_index.store.manifest import Manifest
from cbir_index.store.segment import Segment, row_type


class SkippedFile(NamedTuple):
    """Why a file was not indexed, and what it was then, so that it is not read again."""

    reason: str
    bytes: int
    changed_ns: int  # the status-change time, which moves with permissions too


class Snapshot:
    def __init__(self, folder: str, manifest: Manifest, earlier: "Snapshot | None" = None) -> None:
        """`earlier` lends the segments that it has already mapped."""
        self.manifest = manifest
        self.folder = os.path.join(folder, VECTORS)
        known = earlier.seals if earlier else {}
        self.seals: dict[str, Seal] = {
            seal.name: known.get(seal.name, seal) for seal in manifest.seals()
        }
        self.verify()
        mapped = earlier.segments if earlier else []
        self.segments: list[Segment] = [
            next((each for each in mapped if each.files == files), None)
            or Segment(self.folder, files)
            for files in manifest.segments
        ]
        self.starts = np.cumsum([0, *map(len, self.segments)])
        self.rows = int(self.starts[-1])
        self.spaces: Spaces | None = None
        if earlier and earlier.manifest.spaces == manifest.spaces:
            self.spaces = earlier.spaces
        elif manifest.spaces:
            with open(os.path.join(self.folder, manifest.spaces.name), "rb") as file:
                self.spaces = load_spaces(file)

    def verify(self) -> None:
        """Raise `DamageError` if a file has changed: reading a cut mapping would crash."""
        self.seals = {name: verify(self.folder, seal) for name, seal in self.seals.items()}

    @cached_property
    def live(self) -> Mask:
        """Which rows are not deleted."""
        return np.concatenate([np.empty(0, bool), *(each.live for each in self.segments)])

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.live))

    def skipped(self) -> dict[str, SkippedFile]:
        if not self.manifest.skipped:
            return {}
        with open(os.path.join(self.folder, self.manifest.skipped.name), "rb") as file:
            return {path: SkippedFile(*values) for path, values in json.load(file).items()}

    @cached_property
    def row_types(self) -> dict[str, np.dtype[Any]]:
        return {
            name: row_type(name, file)
            for segment in self.segments
            for name, file in segment.files.columns.items()
        }

    def field(self, name: str) -> Array:
        """One field of the entries, for every row."""
        fields = [each.entries[name] for each in self.segments]
        return np.concatenate([np.empty(0, ENTRY[name]), *fields])

    def take(self, name: str, rows: Ints) -> Array:
        """Some rows of a column. Rows that a model has not described are zeros."""
        if len(self.segments) == 1 and name in self.segments[0].columns:
            return self.segments[0].columns[name].rows[rows]
        taken = np.zeros(len(rows), ENTRY if name == ENTRIES else self.row_types[name])
        for segment, places, local in self._by_segment(rows):
            if name in segment.columns:
                taken[places] = segment.columns[name].rows[local]
        return taken

    def entries(self, rows: Ints) -> Array:
        return self.take(ENTRIES, rows)

    def paths(self, rows: Ints) -> list[str]:
        paths = np.empty(len(rows), object)
        for segment, places, local in self._by_segment(rows):
            paths[places] = os.fsdecode(b"\0".join(segment.path_bytes(local))).split("\0")
        return paths.tolist()

    def at_or_under(self, paths: Sequence[str]) -> Mask:
        """Which live rows are one of these files, or lie in one of these folders."""
        inside = np.zeros(self.rows, bool)
        rows = self.rows_of_paths(paths)
        inside[rows[rows >= 0]] = True
        for folder in (path for path, row in zip(paths, rows, strict=True) if row < 0):
            for segment, start in zip(self.segments, self.starts, strict=False):
                inside[start : start + len(segment)] |= segment.under(folder)
        return inside & self.live

    def find(self, keys: Sequence[int] | Ints) -> tuple[Ints, Ints]:
        """Every live row that has one of these content or path keys, beside that key's position."""
        all_owners: list[Ints] = [np.empty(0, np.int64)]
        all_rows = all_owners.copy()
        for segment, start in zip(self.segments, self.starts, strict=False):
            owners, rows = find_keys(segment.columns[KEYS].rows, keys)
            alive = segment.live[rows]
            all_owners.append(owners[alive])
            all_rows.append(rows[alive] + start)
        return np.concatenate(all_owners), np.concatenate(all_rows)

    def rows_of_paths(self, paths: Sequence[str]) -> Ints:
        """The row of each absolute path, or -1."""
        rows = np.full(len(paths), -1)
        owners, found = self.find([path_key(path) for path in paths])
        rows[owners] = found
        return rows

    def with_ids(self, image_ids: Ints) -> Mask:
        """Which live rows have one of these ids."""
        return np.isin(self.field("image_id"), image_ids) & self.live

    def nearest(self, name: str, query: Array, count: int, allowed: Mask | None = None) -> Ints:
        """FAISS's candidates: about the `count` nearest allowed rows, or all if there are fewer."""
        mask = self.live if allowed is None else allowed
        if np.count_nonzero(mask) <= count:
            return np.flatnonzero(mask)
        distances, rows = [], []
        for segment, start in zip(self.segments, self.starts, strict=False):
            part = None if allowed is None else allowed[start : start + len(segment)]
            found = segment.nearest(name, query, count, part)
            distances.append(found[0])
            rows.append(found[1] + start)
        return np.concatenate(rows)[np.argsort(np.concatenate(distances), kind="stable")[:count]]

    def _by_segment(self, rows: Ints) -> Iterator[tuple[Segment, Mask, Ints]]:
        for segment, start in zip(self.segments, self.starts, strict=False):
            places = (rows >= start) & (rows < start + len(segment))
            if places.any():
                yield segment, places, rows[places] - start
