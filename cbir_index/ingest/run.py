"""One run of `index`: plan, describe in batches, commit."""

import os
from collections.abc import Sequence
from functools import partial

import numpy as np

from cbir_index.errors import NotFoundError
from cbir_index.ingest.backfill import backfill, stored_batches
from cbir_index.ingest.describing import describe_files, hash_files
from cbir_index.ingest.plan import Plan, is_deleted, make_plan
from cbir_index.media.find import is_under
from cbir_index.records import IndexReport, Skipped
from cbir_index.store.entries import Batch
from cbir_index.store.snapshot import SkippedFile
from cbir_index.store.writer import Writer
from cbir_index.workers.crew import Crew

_REUSED_AT_ONCE = 1024


class IndexRun:
    def __init__(self, writer: Writer, crew: Crew) -> None:
        self._writer, self._crew = writer, crew

    def run(self, folders: Sequence[str], *, exclude: Sequence[str]) -> IndexReport:
        writer = self._writer
        plan = make_plan(
            writer.snapshot, folders, exclude=exclude, skipped=writer.skipped, hash_all=self._hash
        )
        self._refuse_unknown_folders(plan, folders)
        self._note_folders(plan, folders)
        writer.drop(np.array(list(plan.gone), np.int64))
        self._reuse(plan)
        self._describe(plan)
        plan.notices += backfill(writer, self._crew)
        skipped = [
            Skipped(path, each.reason)
            for path, each in sorted(writer.skipped.items())
            if path in plan.scan.files
        ]
        return IndexReport(
            added=plan.counts["added"],
            updated=plan.counts["updated"],
            moved=plan.counts["moved"],
            removed=plan.counts["removed"],
            unchanged=plan.counts["unchanged"],
            skipped=skipped,
            notices=plan.notices,
        )

    def _refuse_unknown_folders(self, plan: Plan, folders: Sequence[str]) -> None:
        """A missing folder that the collection never held is a typing mistake."""
        manifest = self._writer.snapshot.manifest
        for folder in filter(is_deleted, folders):
            if not any(is_under(path, folder) for path in (*manifest.folders, *plan.indexed)):
                raise NotFoundError(f"there is no folder {folder}; check its spelling")

    def _note_folders(self, plan: Plan, folders: Sequence[str]) -> None:
        writer, manifest, scan = self._writer, self._writer.snapshot.manifest, plan.scan
        writer.update(
            folders=tuple(sorted({*manifest.folders, *filter(os.path.isdir, folders)})),
            links=tuple(sorted(plan.links.items())),
            mounts=tuple(sorted({*manifest.mounts, *scan.mounts})),
        )
        out_of_reach = tuple(os.path.join(path, "") for path in scan.unseen)
        for path in writer.skipped.keys() - scan.files.keys():
            if any(is_under(path, root) for root in scan.roots) and not path.startswith(
                out_of_reach
            ):
                del writer.skipped[path]

    def _hash(self, paths: Sequence[str]) -> dict[str, str]:
        batches = self._crew.map("Looking for moved files", hash_files, paths)
        return {path: digest for batch in batches for path, digest in batch.items()}

    def _reuse(self, plan: Plan) -> None:
        before = self._writer.snapshot
        for start in range(0, len(plan.to_reuse), _REUSED_AT_ONCE):
            paths, rows, ids = zip(*plan.to_reuse[start : start + _REUSED_AT_ONCE], strict=True)
            for owners, batch in stored_batches(before, np.array(rows)):
                batch.entries["image_id"] = np.array(ids)[owners]
                self._append(plan, batch._replace(paths=[paths[each] for each in owners]))
            self._crew.progress("Reusing descriptions", start + len(paths), len(plan.to_reuse))

    def _describe(self, plan: Plan) -> None:
        """The newest first, so that a long run is soon of use."""
        writer, files = self._writer, plan.scan.files
        paths = sorted(plan.to_describe, key=lambda path: -files[path].modified_ns)
        work = partial(describe_files, extractors=writer.snapshot.extractors)
        writer.waiting = len(paths)
        for batch, failures in self._crew.map("Describing images", work, paths):
            ids = [
                plan.indexed[each].image_id if each in plan.indexed else 0 for each in batch.paths
            ]
            batch.entries["image_id"] = ids
            own = batch.entries["image_id"][batch.entries["frame"] == 0]
            plan.counts.update("updated" if image_id else "added" for image_id in own)
            for path, error in failures.items():
                self._skip(plan, path, error.reason, passing=error.passing)
            writer.waiting -= len(own) + len(failures)
            self._append(plan, batch)
        for path in self._crew.crashed:
            self._skip(plan, path, "it crashed the worker that read it", passing=False)
        writer.waiting = 0

    def _append(self, plan: Plan, batch: Batch) -> None:
        # The size and time from before the file was read: if it changed since, it is read again.
        states = [plan.scan.files[path] for path in batch.paths]
        batch.entries["bytes"] = [state.bytes for state in states]
        batch.entries["modified_ns"] = [state.modified_ns for state in states]
        for path in batch.paths:
            self._writer.skipped.pop(path, None)
        self._writer.append(batch)

    def _skip(self, plan: Plan, path: str, reason: str, *, passing: bool) -> None:
        """After a `passing` fault, such as a drive that dropped out, the file is tried again."""
        state = plan.scan.files[path]
        self._writer.skipped[path] = SkippedFile(
            reason, state.bytes, 0 if passing else state.changed_ns
        )
        if path in plan.indexed and not passing:
            self._writer.drop(np.array([plan.indexed[path].image_id]))
            plan.counts["removed"] += 1
