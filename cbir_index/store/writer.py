"""Changes to the index. Each commit leaves a whole, searchable state."""

import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from cbir_index.arrays import Array, Ints
from cbir_index.extractors.description import FEATURES, Description, model_column
from cbir_index.media.find import is_under
from cbir_index.spaces.spaces import CLASSIC, Spaces, fit_spaces
from cbir_index.store import segment_writing
from cbir_index.store.entries import Batch, path_key
from cbir_index.store.files import sync_folder
from cbir_index.store.manifest import SegmentFiles, read_manifest, write_manifest
from cbir_index.store.snapshot import SkippedFile, Snapshot

_COMMIT_SECONDS = 2.0
_COMMIT_ROWS = 4096
_MAX_DEAD_SHARE = 0.2


class _Upkeep(NamedTuple):
    refit_after: float  # changes, as a share of the size at the last fit
    fit_sample: int
    merge_ratio: float  # a segment joins those after it once it is at most this times their size


# In the middle of a run, just enough is done to keep searches reasonable.
_MIDWAY, _FINAL = _Upkeep(30, 600, 1 / 32), _Upkeep(0.05, 10_000, 4)


class Writer:
    """Only one exists for a collection at a time: `Store.writer` holds the lock."""

    def __init__(self, folder: str, snapshot: Snapshot) -> None:
        self._folder = folder
        self._committed = snapshot.manifest
        self._committed_at = time.monotonic()
        self._batches: list[Batch] = []
        self._dropped: list[Ints] = []
        self.snapshot = snapshot  # without what is not yet committed
        self.skipped = snapshot.skipped()
        self._stored_skipped: Mapping[str, SkippedFile] = dict(self.skipped)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if failure is None:
                self.commit(final=True)
        finally:
            self._sweep()

    def update(self, **fields: Any) -> None:
        """Set fields of the manifest, from the next commit on."""
        manifest = self.snapshot.manifest._replace(**fields)
        if manifest != self.snapshot.manifest:
            self.snapshot = Snapshot(self._folder, manifest, self.snapshot)

    def drop(self, image_ids: Ints) -> None:
        if len(image_ids):
            self._dropped.append(image_ids)

    def forget_skipped(self, path: str) -> int:
        """Drop the record of a skipped file, or of those in a folder, and count them."""
        forgotten = [each for each in self.skipped if is_under(each, path)]
        for each in forgotten:
            del self.skipped[each]
        return len(forgotten)

    def append(self, batch: Batch) -> None:
        """Add rows, and commit when enough work has gathered."""
        if batch.paths:
            self._batches.append(batch)
            self.drop(batch.entries["image_id"][batch.entries["image_id"] > 0])
        overdue = time.monotonic() - self._committed_at >= _COMMIT_SECONDS
        if overdue or sum(len(each.paths) for each in self._batches) >= _COMMIT_ROWS:
            self.commit()

    def commit(self, *, final: bool = False) -> None:
        upkeep = _FINAL if final else _MIDWAY
        self._apply_drops()
        self._write_batches()
        self._write_skipped()
        self._count_unembedded()
        self._refit_if_due(upkeep, final)
        if final:
            self._publish()  # What is described is safe before a long merge starts.
        self._merge(upkeep)
        if final:
            self._set_segments(
                segment_writing.with_shortlists(self.snapshot.folder, each)
                for each in self.snapshot.segments
            )
            self._refresh_seals()
        self._publish()

    def _sweep(self) -> None:
        """Delete the files that the manifest does not name, such as a killed writer's."""
        # From the disk, since an interruption may have come just after a swap.
        named = {seal.name for seal in read_manifest(self._folder).seals()}
        for name in set(os.listdir(self.snapshot.folder)) - named:
            os.remove(os.path.join(self.snapshot.folder, name))

    def _publish(self) -> None:
        if self.snapshot.manifest != self._committed:
            self.update(generation=self.snapshot.manifest.generation + 1)
            sync_folder(self.snapshot.folder)
            write_manifest(self._folder, self.snapshot.manifest)
            self._committed = self.snapshot.manifest
            self._sweep()
        self._committed_at = time.monotonic()

    def _set_segments(self, segments: Iterable[SegmentFiles], changed: int = 0) -> None:
        changed += self.snapshot.manifest.changed_since_fit
        self.update(segments=tuple(segments), changed_since_fit=changed)

    def _apply_drops(self) -> None:
        if not self._dropped:
            return
        gone = self.snapshot.with_ids(np.concatenate(self._dropped))
        parts = np.split(gone, self.snapshot.starts[1:])
        kept = [
            segment.files_without(part) if part.any() else segment.files
            for segment, part in zip(self.snapshot.segments, parts, strict=False)
            if (segment.live & ~part).any()
        ]
        self._set_segments(kept, int(gone.sum()))
        self._dropped = []

    def _write_batches(self) -> None:
        if not self._batches:
            return
        batches, manifest = self._batches, self.snapshot.manifest
        entries = np.concatenate([batch.entries for batch in batches])
        paths = [path for batch in batches for path in batch.paths]
        entries["serial"] = manifest.next_serial + np.arange(len(entries))
        entries["image_id"] = np.where(entries["image_id"], entries["image_id"], entries["serial"])
        entries["path_key"] = [path_key(path) for path in paths]
        files = segment_writing.new_segment(self.snapshot.folder, entries, paths, _columns(batches))
        self._set_segments([*manifest.segments, files], len(entries))
        self.update(next_serial=manifest.next_serial + len(entries))
        self._batches = []

    def _write_skipped(self) -> None:
        if self.skipped != self._stored_skipped:
            text = json.dumps(self.skipped).encode()
            folder = self.snapshot.folder
            self.update(
                skipped=segment_writing.write_file(folder, "skipped", lambda f: f.write(text))
            )
            self._stored_skipped = dict(self.skipped)

    def _count_unembedded(self) -> None:
        snapshot, bit = self.snapshot, self.snapshot.manifest.model_bit()
        missing = snapshot.live & (snapshot.field("models") & bit == 0) if bit else False
        self.update(unembedded=int(np.count_nonzero(missing)))

    def _refit_if_due(self, upkeep: _Upkeep, final: bool) -> None:
        snapshot, manifest = self.snapshot, self.snapshot.manifest
        if not snapshot.count:
            self.update(spaces=None)
            return
        # A model that is being added gets its space once it has described what it can.
        column = ""
        if manifest.model and manifest.unembedded < (snapshot.count if final else 1):
            column = model_column(manifest.model.fingerprint)
        if (
            snapshot.spaces is None
            or (snapshot.spaces.model_column != column and (column or final))
            or manifest.changed_since_fit > upkeep.refit_after * manifest.fitted_on
        ):
            spaces = fit_spaces(self._sample(column, upkeep.fit_sample), column)
            self.update(
                spaces=segment_writing.write_file(snapshot.folder, "spaces", spaces.save),
                fitted_on=snapshot.count,
                changed_since_fit=0 if final else snapshot.count,  # A rough fit does not last.
                segments=tuple(map(segment_writing.without_projections, manifest.segments)),
            )
        assert self.snapshot.spaces
        self._project(self.snapshot.spaces)

    def _project(self, spaces: Spaces) -> None:
        folder, types = self.snapshot.folder, self.snapshot.row_types
        self._set_segments(
            each.files
            if CLASSIC in each.columns
            else segment_writing.projected(folder, each, spaces, types)
            for each in self.snapshot.segments
        )

    def _sample(self, column: str, size: int) -> Description:
        """Distinct images, chosen and ordered by content so that file order cannot matter."""
        snapshot, types = self.snapshot, self.snapshot.row_types
        live = np.flatnonzero(snapshot.live)
        rows = live[np.unique(snapshot.field("key")[live], return_index=True)[1][:size]]
        chosen = np.zeros(snapshot.rows, bool)
        chosen[rows] = True
        parts = list(zip(snapshot.segments, np.split(chosen, snapshot.starts[1:]), strict=False))
        order = np.argsort(np.argsort(rows))
        return {
            name: np.concatenate(
                [chunk for each, part in parts for chunk in each.chunks(name, types[name], part)]
            )[order]
            for name in filter(None, (FEATURES, column))
        }

    def _merge(self, upkeep: _Upkeep) -> None:
        segments = self.snapshot.segments
        sizes = [int(np.count_nonzero(each.live)) for each in segments]
        for first, (segment, size) in enumerate(zip(segments, sizes, strict=True)):
            wasteful = upkeep is _FINAL and size < (1 - _MAX_DEAD_SHARE) * len(segment)
            if wasteful or size <= upkeep.merge_ratio * sum(sizes[first + 1 :]):
                types = self.snapshot.row_types
                joined = segment_writing.merged(self.snapshot.folder, segments[first:], types)
                self._set_segments([*self.snapshot.manifest.segments[:first], joined])
                return

    def _refresh_seals(self) -> None:
        """After a collection is copied, spare later readers from checking every file in full."""
        seals, manifest = self.snapshot.seals, self.snapshot.manifest
        self.update(**manifest.with_seals(seals)._asdict())


def _columns(batches: Sequence[Batch]) -> dict[str, list[Array]]:
    """The batches by column, with zeros where one lacks a model that another has."""
    examples = {name: rows for batch in batches for name, rows in batch.columns.items()}
    return {
        name: [
            batch.columns[name]
            if name in batch.columns
            else np.zeros((len(batch.paths), *example.shape[1:]), example.dtype)
            for batch in batches
        ]
        for name, example in examples.items()
    }
