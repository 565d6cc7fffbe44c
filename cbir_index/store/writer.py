"""Changes to the index. Each commit leaves a whole, searchable state."""

import json
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self, TypeAlias

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.media.paths import is_under
from cbir_index.store import segment_writing
from cbir_index.store.entries import PATHS, Batch, path_key
from cbir_index.store.files import write_sealed
from cbir_index.store.manifest import SegmentFiles, read_manifest, write_manifest
from cbir_index.store.segment import Segment
from cbir_index.store.snapshot import SkippedFile, Snapshot
from cbir_index.system import sync_folder

# Brings the spaces in step with the rows, before each commit. It is told if that is the last.
Derive: TypeAlias = Callable[["Writer", bool], None]

_COMMIT_SECONDS = 2.0
_COMMIT_ROWS = 4096
_MAX_DEAD_SHARE = 0.2
# A segment joins those after it once it is at most this times their size.
_MERGE_RATIO, _MIDWAY_MERGE_RATIO = 4, 1 / 32


class Writer:
    """Only one exists for a collection at a time: `Store.writer` holds the lock."""

    def __init__(self, snapshot: Snapshot, derive: Derive) -> None:
        self._folder, self._derive = os.path.dirname(snapshot.folder), derive
        self._committed = snapshot.manifest
        self._run = snapshot.manifest.generation + 1
        self._committed_at = time.monotonic()
        self._batches: list[Batch] = []
        self._dropped: list[Ints] = []
        self.snapshot = snapshot  # without what is not yet committed
        self.skipped = snapshot.skipped()
        self.waiting = snapshot.manifest.waiting
        self.max_dead_share = _MAX_DEAD_SHARE  # At 0, no deleted row stays in the files.
        self._stored_skipped: Mapping[str, SkippedFile] = dict(self.skipped)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if failure is None:
                self.commit(final=True)
        finally:
            sweep(self._folder, self.snapshot.folder)

    def update(self, **fields: Any) -> None:
        """Set fields of the manifest, from the next commit on."""
        before = self.snapshot
        if (manifest := before.manifest._replace(**fields)) != before.manifest:
            self.snapshot = Snapshot(self._folder, manifest, before.additions, before)

    def set_segments(self, segments: Iterable[SegmentFiles], changed: int = 0) -> None:
        self.update(segments=tuple(segments), changes=self.snapshot.manifest.changes + changed)

    def drop(self, image_ids: Ints) -> None:
        if len(image_ids):
            self._dropped.append(image_ids)

    def forget_skipped(self, path: str) -> int:
        """Drop the record of a skipped file, or of those in a folder, and count them."""
        forgotten = [each for each in self.skipped if is_under(each, path)]
        for each in forgotten:
            del self.skipped[each]
        return len(forgotten)

    def append(self, *batches: Batch) -> None:
        """Add whole files' rows, and commit when enough work has gathered."""
        for batch in batches:
            if batch.paths:
                self._batches.append(batch)
                self.drop(batch.entries["image_id"][batch.entries["image_id"] > 0])
        overdue = time.monotonic() - self._committed_at >= _COMMIT_SECONDS
        if overdue or sum(len(each.paths) for each in self._batches) >= _COMMIT_ROWS:
            self.commit()

    def stage(self) -> None:
        """Bring `snapshot` up to date. Nobody else sees that before the next commit."""
        self._apply_drops()
        while self._batches:
            kind = self._batches[0].extractors
            self._write([each for each in self._batches if each.extractors == kind])
            self._batches = [each for each in self._batches if each.extractors != kind]
        self._write_skipped()

    def commit(self, *, final: bool = False) -> None:
        self.stage()
        self._derive(self, final)
        if final:
            self._publish()  # What is described is safe before a long merge starts.
        while self._merge(final):
            pass
        if final:
            self._finish()
        self._publish()

    def _publish(self) -> None:
        self.update(waiting=self.waiting)
        if self.snapshot.manifest != self._committed:
            self.update(generation=self.snapshot.manifest.generation + 1)
            sync_folder(self.snapshot.folder)
            write_manifest(self._folder, self.snapshot.manifest)
            self._committed = self.snapshot.manifest
            sweep(self._folder, self.snapshot.folder)
        self._committed_at = time.monotonic()

    def _apply_drops(self) -> None:
        if self._dropped:
            gone = self.snapshot.with_ids(np.concatenate(self._dropped))
            kept = [
                segment.files_without(part) if part.any() else segment.files
                for segment, part in self.snapshot.split(gone)
                if (segment.live & ~part).any()
            ]
            self.set_segments(kept, int(gone.sum()))
            self._dropped = []

    def _write(self, batches: Sequence[Batch]) -> None:
        """Batches from the same extractors, as one segment."""
        manifest = self.snapshot.manifest
        entries = np.concatenate([batch.entries for batch in batches])
        paths = [path for batch in batches for path in batch.paths]
        entries["serial"] = manifest.next_serial + np.arange(len(entries))
        new_ids = entries["serial"] - entries["frame"]
        entries["image_id"] = np.where(entries["image_id"], entries["image_id"], new_ids)
        entries["added"][(entries["image_id"] == new_ids) | (entries["added"] == 0)] = self._run
        entries["path_key"] = [path_key(path) for path in paths]
        columns = {name: [each.columns[name] for each in batches] for name in batches[0].columns}
        columns[PATHS] = [np.array([os.fsencode(path) for path in paths], object)]
        files = segment_writing.new_segment(
            self.snapshot.folder, entries, columns, batches[0].extractors, self._searched()
        )
        self.set_segments([*manifest.segments, files], len(entries))
        self.update(next_serial=manifest.next_serial + len(entries))

    def _searched(self) -> set[str]:
        """The columns for FAISS, with those of spaces that are not in use just now."""
        stored = (each.columns.items() for each in self.snapshot.manifest.segments)
        return {space.column for space in self.snapshot.spaces.values()} | {
            name for columns in stored for name, files in columns if files.kind == "faiss"
        }

    def _write_skipped(self) -> None:
        if self.skipped != self._stored_skipped:
            text, folder = json.dumps(self.skipped).encode(), self.snapshot.folder
            self.update(skipped=write_sealed(folder, "skipped", lambda file: file.write(text)))
            self._stored_skipped = dict(self.skipped)

    def _merge(self, final: bool) -> bool:
        """Merge the first segment that is due with the later ones of its kind, if one is."""
        segments, ratio = self.snapshot.segments, _MERGE_RATIO if final else _MIDWAY_MERGE_RATIO
        for place, first in enumerate(segments):
            later = [each for each in segments[place + 1 :] if _alike(each, first)]
            dead = 1 - np.count_nonzero(first.live_items) / len(first)
            if (final and dead > self.max_dead_share) or first.count <= ratio * sum(
                each.count for each in later
            ):
                folder, searched = self.snapshot.folder, self._searched()
                joined = segment_writing.merged(folder, [first, *later], searched)
                self.set_segments(
                    joined if each is first else each.files
                    for each in segments
                    if each not in later
                )
                return True
        return False

    def _finish(self) -> None:
        snapshot = self.snapshot
        self.set_segments(
            segment_writing.with_shortlists(snapshot.folder, each, snapshot.spaces.values())
            for each in snapshot.segments
        )
        # After a collection is copied, spare later readers from checking every file in full.
        seals = self.snapshot.seals
        self.update(**self.snapshot.manifest.with_seals(lambda seal: seals[seal.name])._asdict())
        owed = {each.name for segment in snapshot.segments for each in snapshot.owed(segment)}
        self.update(mending=tuple(each for each in snapshot.manifest.mending if each in owed))


def _alike(one: Segment, other: Segment) -> bool:
    same_columns = one.columns.keys() == other.columns.keys()
    return same_columns and one.files.extractors == other.files.extractors


def sweep(folder: str, vectors: str) -> list[str]:
    """Delete the files that the manifest does not name, and return those that had to stay.

    Windows keeps a file for as long as any process maps it, so a later sweep takes that.
    """
    # From the disk, since an interruption may have come just after a swap.
    named = {seal.name for seal in read_manifest(folder).seals()}
    for name in set(os.listdir(vectors)) - named:
        with suppress(PermissionError):
            os.remove(os.path.join(vectors, name))
    return sorted(set(os.listdir(vectors)) - named)
