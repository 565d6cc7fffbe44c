"""Changes to the index. Each commit leaves a whole, searchable state."""

import json
import os
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any, Self, TypeAlias

import numpy as np

from cbir_index.arrays import Array, Ints
from cbir_index.extractors.extractor import Rows
from cbir_index.media.paths import is_under
from cbir_index.store.files import write_checked
from cbir_index.store.identities import Identities
from cbir_index.store.index import segment_writing
from cbir_index.store.index.columns import MappedFile, write_array
from cbir_index.store.index.entries import ENTRIES, KEYS, PATHS, Batch, path_key, sorted_keys
from cbir_index.store.index.manifest import (
    ITEMS,
    Manifest,
    SegmentFiles,
    read_manifest,
    write_manifest,
)
from cbir_index.store.index.snapshot import SkippedFile, Snapshot
from cbir_index.store.index.table import SegmentedRows, new_owners
from cbir_index.store.state.database import Database
from cbir_index.store.state.settings import CHOICES, set_setting
from cbir_index.system import sync_folder

# Brings the spaces in step with the rows, before each commit. It is told if that is the last.
Derive: TypeAlias = Callable[["Writer", bool], None]

# Commits come soon at first. Later they are rarer, so that their files need no merging.
_COMMIT_SECONDS, _LATER_COMMIT_SECONDS = 2.0, 15.0
_COMMIT_BYTES = 32 << 20
_MAX_DEAD_SHARE = 0.2
_MERGE_RATIO = 4  # A segment joins those after it once it is at most this times their size.
_MOST_SEGMENTS = 32  # of a table in mid-run


class Writer:
    """Gathers changes to the index, and commits them. `Store.writer` holds the lock for it."""

    def __init__(self, snapshot: Snapshot, state: Database, derive: Derive | None) -> None:
        self._folder, self._derive = os.path.dirname(snapshot.folder), derive
        self._committed, self._first = snapshot.manifest, snapshot.manifest
        self._started_at = self._committed_at = time.monotonic()
        self._items: list[Batch] = []
        self._rows: dict[str, list[tuple[Ints, Rows]]] = {}  # by table, with their serials
        self._next_serial, self._bytes = snapshot.manifest.next_serial, 0
        self._dropped: list[Ints] = []
        self._state, self.identities = state, Identities(state)
        self.snapshot = snapshot  # without what is not yet staged
        self.skipped = snapshot.skipped()
        self.waiting = snapshot.manifest.waiting
        self.max_dead_share = _MAX_DEAD_SHARE  # At 0, no deleted row stays in the files.
        self.is_news = True  # whether those who follow the images should look again
        self.finishes = True  # whether it ends by merging, fitting and indexing in full
        self._stored_skipped: Mapping[str, SkippedFile] = dict(self.skipped)

    def __enter__(self) -> Self:
        """After a kill, a migration or a restored state, the ids are first brought to agree."""
        snapshot, revision = self.snapshot, self.snapshot.manifest.ids_revision
        if revision != self.identities.revision or (snapshot.rows and not revision):
            rows = np.flatnonzero(snapshot.items.live)
            entries, paths = snapshot.entries(rows), snapshot.paths(rows)
            same_ids = not revision or self._state.has_had(revision)
            self.identities.start_over(entries, paths, same_ids=same_ids)
            self._items.append(Batch(entries, paths, {}))
            self.stage()
            self._publish()
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if failure is None:
                self.commit(final=self.finishes)
        finally:
            sweep(self._folder, self.snapshot.folder)

    @property
    def generation(self) -> int:
        """That of the next commit."""
        return self._committed.generation + 1

    def replace(self, manifest: Manifest) -> None:
        """Make this the manifest, from the next commit on."""
        if manifest != (before := self.snapshot).manifest:
            self.snapshot = Snapshot(self._folder, manifest, before.additions, before)

    def update(self, **fields: Any) -> None:
        self.replace(self.snapshot.manifest._replace(**fields))

    def drop(self, image_ids: Ints) -> None:
        self._dropped += [image_ids] if len(image_ids) else []

    def forget_skipped(self, path: str) -> int:
        """Drop the record of a skipped file, or of those in a folder, and count them."""
        forgotten = [each for each in self.skipped if is_under(each, path)]
        for each in forgotten:
            del self.skipped[each]
        return len(forgotten)

    def append(self, batch: Batch) -> Ints:
        """Add or replace whole files, and return their items' serials. It may commit."""
        entries = batch.entries.copy()
        if batch.paths:
            new = np.flatnonzero(entries["serial"] == 0)
            entries["serial"][new] = self._next_serial + np.arange(len(new))
            self._next_serial += len(new)
            self._items.append(Batch(entries, batch.paths, {}))
            self.drop(entries["image_id"][entries["image_id"] > 0])
            self.add_rows(entries["serial"], batch.tables)
        return entries["serial"]

    def add_rows(self, serials: Ints, tables: Mapping[str, Rows]) -> None:
        """Give items their rows in some tables, and commit when enough work has gathered."""
        for name, rows in tables.items() if len(serials) else ():
            self._rows.setdefault(name, []).append((serials, rows))
            for each in rows.columns.values():
                self._bytes += sum(map(len, each)) if each.dtype == object else each.nbytes
        pause = min((self._committed_at - self._started_at) / 2, _LATER_COMMIT_SECONDS)
        overdue = time.monotonic() - self._committed_at >= max(_COMMIT_SECONDS, pause)
        if overdue or self._bytes >= _COMMIT_BYTES:
            self.commit()

    def add_segment(
        self, table: str, owners: Array, columns: Mapping[str, Iterable[Array]]
    ) -> None:
        """Stage rows that come in chunks. Earlier rows of another shape cannot stay beside them."""
        snapshot = self.snapshot
        files = segment_writing.new_segment(snapshot.folder, owners, columns, self._metrics())
        manifest = snapshot.manifest
        segments = (*manifest.tables.get(table, ()), self._with_keys(table, files))
        self.replace(manifest.with_table(table, segments))
        if table != ITEMS and len(_shapes(self.snapshot.tables[table])) > 1:
            self.replace(manifest.with_table(table, segments[-1:]))

    def stage(self) -> None:
        """Bring `snapshot` up to date. Nobody else sees that before the next commit."""
        if self._items or self._dropped:
            self._stage_items()
        for table, parts in self._rows.items():
            serials, rows = (
                np.concatenate([x for x, _ in parts]),
                Rows.joined([x for _, x in parts]),
            )
            owners = new_owners(serials, rows.counts, rows.versions, self.generation)
            self.add_segment(table, owners, {name: [x] for name, x in rows.columns.items()})
        self._rows, self._bytes = {}, 0
        if self.skipped != self._stored_skipped:
            text, folder = json.dumps(self.skipped).encode(), self.snapshot.folder
            self.update(skipped=write_checked(folder, "skipped", lambda file: file.write(text)))
            self._stored_skipped = dict(self.skipped)

    def commit(self, *, final: bool = False) -> None:
        self.stage()
        if self._derive:
            self._derive(self, final)
        if final:
            self.identities.settle(self.snapshot)
            self._publish()  # What is described is safe before a long merge starts.
        for name, segments in self.snapshot.manifest.tables.items():
            while (final or len(segments) > _MOST_SEGMENTS) and self._merge(name):
                segments = self.snapshot.manifest.tables.get(name, ())
        if final:
            self._finish()
        self._publish()

    def _publish(self) -> None:
        self.update(waiting=self.waiting)
        if (manifest := self.snapshot.manifest) != self._committed:
            set_setting(self._state, CHOICES, [manifest.folders, manifest.models])
            revision = self.generation if self.is_news else manifest.revision
            self.update(generation=self.generation, revision=revision)
            sync_folder(self.snapshot.folder)
            write_manifest(self._folder, self.snapshot.manifest)
            self._committed = self.snapshot.manifest
            sweep(self._folder, self.snapshot.folder)
        self._committed_at = time.monotonic()

    def _stage_items(self) -> None:
        """One segment, which lists the dropped items without a row, and then the new ones."""
        before, nothing = self.snapshot, np.empty(0, np.int64)
        gone = before.with_ids(np.concatenate([nothing, *self._dropped]))
        entries = np.concatenate([before.entries(nothing), *(x.entries for x in self._items)])
        paths = [path for each in self._items for path in each.paths]
        self._items, self._dropped = [], []
        entries["added"][entries["added"] == 0] = self._first.generation + 1
        entries["path_key"] = [path_key(path) for path in paths]
        left = before.entries(np.flatnonzero(gone))["image_id"]
        self.update(
            ids_revision=self.identities.record(entries, paths, left),
            next_serial=self._next_serial,
            has_frames=before.manifest.has_frames or bool(entries["frame"].any()),
        )
        dead = np.setdiff1d(before.items.serials[before.with_frames(gone)], entries["serial"])
        counts = np.repeat([0, 1], [len(dead), len(entries)])
        serials = np.r_[dead, entries["serial"]]
        owners = new_owners(serials, counts, 0, self.generation)
        names = np.array([os.fsencode(path) for path in paths], object)
        if len(owners):
            self.add_segment(ITEMS, owners, {ENTRIES: [entries], PATHS: [names]})

    def _with_keys(self, table: str, files: SegmentFiles) -> SegmentFiles:
        return with_keys(self.snapshot.folder, files) if table == ITEMS else files

    def _metrics(self) -> dict[str, str]:
        return {each.column: each.metric for each in self.snapshot.spaces.values() if each.sources}

    def _merge(self, name: str) -> bool:
        """Merge the first segment of a table that is due with the later ones, if one is."""
        snapshot = self.snapshot
        if not (files := list(snapshot.manifest.tables.get(name, ()))):
            return False
        table = snapshot.items if name == ITEMS else snapshot.tables[name]
        sizes = [len(each.owners) for each in table.segments]
        starts, current = np.cumsum([0, *sizes]), table.is_current
        # A deleted item's listing must stay for as long as an earlier segment may hold the item.
        needed = current | (table.is_latest & (name == ITEMS))
        for place, (start, end) in enumerate(pairwise(starts)):
            kept = needed[start:] if place else current
            own, later = np.count_nonzero(kept[: end - start]), np.count_nonzero(needed[end:])
            if not own:
                del files[place]
            elif own <= _MERGE_RATIO * later or own < (1 - self.max_dead_share) * (end - start):
                run = SegmentedRows(table.segments[place:], table.serial_count)
                # New images take far longer to describe than to write twice, and want few files.
                filling = name != ITEMS and self._next_serial == self._first.next_serial
                joined = segment_writing.merged(
                    snapshot.folder, run, kept, self._metrics(), keep_shards=filling
                )
                files[place:] = [self._with_keys(name, joined)]
            else:
                continue
            self.replace(snapshot.manifest.with_table(name, files))
            return True
        return False

    def _finish(self) -> None:
        for name, table in self.snapshot.tables.items():
            folder, spaces = self.snapshot.folder, [*self.snapshot.spaces.values()]
            segments = [segment_writing.with_ann(folder, each, spaces) for each in table.segments]
            self.replace(self.snapshot.manifest.with_table(name, segments))
        # After a collection is copied, spare later readers from checking every file in full.
        snapshot = self.snapshot
        self.replace(snapshot.manifest.with_files(lambda file: snapshot.files[file.name]))
        lost = (each for each in snapshot.extractors if each.name in snapshot.manifest.mending)
        self.update(mending=tuple(sorted(x.name for x in lost if snapshot.pending(x).any())))


def with_keys(folder: str, files: SegmentFiles) -> SegmentFiles:
    """A segment of items with its index of keys."""
    if KEYS in files.indexes or not files.columns:
        return files
    [file] = files.columns[ENTRIES]
    keys = sorted_keys(MappedFile(folder, file.name).rows)
    return files._replace(indexes={KEYS: write_array(folder, KEYS, keys)})


def _shapes(table: SegmentedRows) -> set[object]:
    none = np.empty(0, np.int64)
    return {
        frozenset((name, shards[0].take(none).shape) for name, shards in each.columns.items())
        for each in table.segments
        if each.columns
    }


def sweep(folder: str, vectors: str) -> list[str]:
    """Delete the files that the manifest does not name, and return those that had to stay.

    Windows keeps a file for as long as any process maps it, so a later sweep takes that.
    """
    # From the disk, since an interruption may have come just after a swap.
    named = {file.name for file in read_manifest(folder).files()}
    for name in set(os.listdir(vectors)) - named:
        with suppress(PermissionError):
            os.remove(os.path.join(vectors, name))
    return sorted(set(os.listdir(vectors)) - named)
