"""One whole state of the index. Rows are numbered across segments."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints, Mask
from cbir_index.errors import NotFoundError
from cbir_index.extractors.built_in import built_in_extractors
from cbir_index.extractors.extractor import Extractor
from cbir_index.extractors.metadata import DETAILS, FACTS, NO_FACTS
from cbir_index.spaces.built_in import built_in_spaces
from cbir_index.spaces.space import Fit, Space
from cbir_index.store.entries import ENTRIES, ENTRY, PATHS, find_keys, path_key
from cbir_index.store.files import Seal, verify
from cbir_index.store.fits import unpack
from cbir_index.store.layout import VECTORS
from cbir_index.store.manifest import Manifest
from cbir_index.store.segment import Segment


class SkippedFile(NamedTuple):
    """Why a file was not indexed, and what it was then, so that it is not read again."""

    reason: str
    bytes: int
    changed_ns: int  # the status-change time, which moves with permissions too
    decoders: str = ""  # the version of those that refused it


class Additions(NamedTuple):
    """What a program has given a collection beside the built-in ones."""

    extractors: Sequence[Extractor] = ()
    spaces: Sequence[Space] = ()


class Snapshot:
    """A row is an item. Masks and lookups are of the rows that stand for files, unless they say."""

    def __init__(
        self,
        folder: str,
        manifest: Manifest,
        additions: Additions = Additions(),  # noqa: B008
        earlier: "Snapshot | None" = None,
    ) -> None:
        """`earlier` lends the files that it has already read."""
        self.manifest, self.additions = manifest, additions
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
        # Read now, since a writer may delete them.
        small = filter(None, [manifest.skipped, *(each.seal for each in manifest.fits.values())])
        read = earlier._read if earlier else {}
        self._read: dict[str, bytes] = {
            name: read.get(name) or Path(self.folder, name).read_bytes() for name, *_ in small
        }
        self._fits: dict[str, Fit] = {}
        models = manifest.model, manifest.words
        self.extractors = [*built_in_extractors(*models), *additions.extractors]
        self.spaces = {each.name: each for each in (*built_in_spaces(*models), *additions.spaces)}

    def verify(self) -> None:
        """Raise `DamageError` if a file has changed: reading a cut mapping would crash."""
        self.seals = {name: verify(self.folder, seal) for name, seal in self.seals.items()}

    @cached_property
    def live(self) -> Mask:
        """The rows that are not deleted, one for each file."""
        return np.concatenate([np.empty(0, bool), *(each.live for each in self.segments)])

    @cached_property
    def count(self) -> int:
        return sum(each.count for each in self.segments)

    def skipped(self) -> dict[str, SkippedFile]:
        text = self._read[self.manifest.skipped.name] if self.manifest.skipped else b"{}"
        return {path: SkippedFile(*values) for path, values in json.loads(text).items()}

    def fit(self, space: str) -> Fit:
        if space not in self._fits:
            self._fits[space] = unpack(self._read[self.manifest.fits[space].seal.name])
        return self._fits[space]

    def holding(self, *columns: str) -> list[Segment]:
        return [each for each in self.segments if all(name in each.columns for name in columns)]

    def covered(self, *columns: str) -> Mask:
        """The live files that have all these columns."""
        held = self.holding(*columns)
        flags = np.array([each in held for each in self.segments], bool)
        return self.live & np.repeat(flags, np.diff(self.starts))

    def lacking(self, *columns: str) -> int:
        """How many live files do not."""
        return self.count - sum(each.count for each in self.holding(*columns))

    def owed(self, segment: Segment) -> list[Extractor]:
        """The extractors that have yet to cover a segment's items, in their present version."""
        done = segment.files.extractors
        return [
            each
            for each in self.extractors
            if each.name not in done or done[each.name].version != each.version
        ]

    def has(self, name: str, rows: Ints) -> Mask:
        held = np.array([name in each.columns for each in self.segments], bool)
        return held[self.starts.searchsorted(rows, "right") - 1]

    def field(self, name: str) -> Array:
        """One field of the entries, for every row."""
        fields = [each.entries[name] for each in self.segments]
        return np.concatenate([np.empty(0, ENTRY[name]), *fields])

    def take(self, name: str, rows: Ints) -> Array:
        """Some rows of a column, all of which must have it."""
        holders = self.holding(name)
        if len(self.segments) == 1 and holders:
            return holders[0].columns[name].take(rows)
        if not holders or (len(holders) < len(self.segments) and not self.has(name, rows).all()):
            raise NotFoundError(f"some images have no `{name}` yet; `cbir index` describes them")
        parts = [(at, each.columns[name].take(local)) for each, at, local in self.by_segment(rows)]
        if len(parts) < 2:
            return parts[0][1] if parts else holders[0].columns[name].take(rows)
        taken = np.empty((len(rows), *parts[0][1].shape[1:]), parts[0][1].dtype)
        for places, values in parts:
            taken[places] = values
        return taken

    def take_or(self, name: str, rows: Ints, default: Array) -> Array:
        """As `take`, with a stated value for the rows that lack the column."""
        taken = np.full(len(rows), default)
        if (held := self.has(name, rows)).any():
            taken[held] = self.take(name, rows[held])
        return taken

    def entries(self, rows: Ints) -> Array:
        return self.take(ENTRIES, rows) if self.segments else np.empty(0, ENTRY)

    def paths(self, rows: Ints) -> list[str]:
        return os.fsdecode(b"\0".join(self.take(PATHS, rows))).split("\0") if len(rows) else []

    def facts(self, rows: Ints) -> Array:
        """`taken_at`, `latitude` and `longitude`; NaT or NaN where they are not known."""
        return self.take_or(FACTS, rows, NO_FACTS)

    @cached_property
    def all_facts(self) -> Array:
        return self.facts(np.arange(self.rows))

    def details(self, rows: Ints) -> list[dict[str, Any]]:
        """Those of `metadata.FIELDS` that each file has."""
        return [json.loads(each) for each in self.take_or(DETAILS, rows, np.array(b"{}", object))]

    def file_rows(self, rows: Ints) -> Ints:
        """For each item, the row that stands for its file."""
        if any(each.files.has_frames for each in self.segments):
            return rows - self.entries(rows)["frame"]
        return rows

    def with_frames(self, files: Mask) -> Mask:
        """All items of these files."""
        parts = (each.with_frames(part) for each, part in self.split(files))
        return np.concatenate([np.empty(0, bool), *parts])

    def at_or_under(self, paths: Sequence[str]) -> Mask:
        """Which live rows are one of these files, or lie in one of these folders."""
        inside = np.zeros(self.rows, bool)
        rows = self.rows_of_paths(paths)
        inside[rows[rows >= 0]] = True
        for folder in (path for path, row in zip(paths, rows, strict=True) if row < 0):
            for segment, part in self.split(inside):
                part |= segment.under(folder)
        return inside & self.live

    def find(self, keys: Sequence[int] | Ints) -> tuple[Ints, Ints]:
        """Every live row that has one of these content or path keys, beside that key's position."""
        all_owners: list[Ints] = [np.empty(0, np.int64)]
        all_rows = all_owners.copy()
        for segment, start in zip(self.segments, self.starts, strict=False):
            owners, rows = find_keys(segment.keys, keys)
            alive = segment.live[rows]
            all_owners.append(owners[alive])
            all_rows.append(rows[alive] + start)
        return np.concatenate(all_owners), np.concatenate(all_rows)

    def find_in(self, column: str, keys: Sequence[int] | Ints) -> tuple[Ints, Ints]:
        """As `find`, among the rows that have a column."""
        owners, rows = self.find(keys)
        held = self.has(column, rows)
        return owners[held], rows[held]

    def rows_of_paths(self, paths: Sequence[str]) -> Ints:
        """The row of each absolute path, or -1."""
        rows = np.full(len(paths), -1)
        owners, found = self.find([path_key(path) for path in paths])
        rows[owners] = found
        return rows

    def with_ids(self, image_ids: Ints) -> Mask:
        """Which live rows have one of these ids."""
        return np.isin(self.field("image_id"), image_ids) & self.live

    def nearest(self, space: str, query: Array, count: int, allowed: Mask | None = None) -> Ints:
        """FAISS's candidates: about the `count` nearest items of the allowed files, or all.

        A space without shortlists also takes several queries, and gives as many items for each.
        """
        name, recipe = self.spaces[space].column, self.spaces[space].shortlisting
        if count >= self.rows:
            files = self.covered(name)
            return np.flatnonzero(self.with_frames(files if allowed is None else files & allowed))
        distances: list[Array] = [np.empty(0)]
        rows: list[Ints] = [np.empty(0, np.int64)]
        for segment, start in zip(self.segments, self.starts, strict=False):
            if name in segment.columns:
                part = None if allowed is None else allowed[start : start + len(segment)]
                found = segment.nearest(name, query, count, part, recipe.reach if recipe else 1)
                distances.append(found[0])
                rows.append(found[1] + start)
        order = np.argsort(np.concatenate(distances), kind="stable")
        return np.concatenate(rows)[order[: count * len(np.atleast_2d(query))]]

    def split(self, mask: Mask) -> Iterator[tuple[Segment, Mask]]:
        """Each segment beside a view of its part of a mask."""
        return zip(self.segments, np.split(mask, self.starts[1:]), strict=False)

    def by_segment(self, rows: Ints) -> Iterator[tuple[Segment, Mask, Ints]]:
        """Each segment that holds some of these rows, with their places and its own numbers."""
        for segment, start in zip(self.segments, self.starts, strict=False):
            places = (rows >= start) & (rows < start + len(segment))
            if places.any():
                yield segment, places, rows[places] - start
