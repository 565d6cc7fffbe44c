"""One run of `index`: plan, describe in batches, commit."""

import os
from collections.abc import Sequence
from functools import partial

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.errors import ImageError, NotFoundError
from cbir_index.extractors.extractor import Extractor
from cbir_index.extractors.places.keys import PLACES
from cbir_index.ingest.backfill import backfill
from cbir_index.ingest.describing import Source, describe_files, hash_files
from cbir_index.ingest.plan import IndexJob, Plan, changed_within, make_plan
from cbir_index.ingest.remembered import load_drives, save_drives, save_kept
from cbir_index.ingest.skipping import SkipRule, count_passed_over, skipped_in
from cbir_index.media.paths import is_deleted, is_under, lineage
from cbir_index.media.sidecars import SidecarFiles
from cbir_index.reports import IndexReport
from cbir_index.store.identities import Identity
from cbir_index.store.index.entries import Batch
from cbir_index.store.index.manifest import SPACE_TABLE
from cbir_index.store.store import Store
from cbir_index.store.writer import Writer
from cbir_index.workers.worker_pool import WorkerPool

_REUSED_AT_ONCE = 1024
_PATIENCE_SECONDS = 10  # of a watch, with a file that cannot be read and may yet grow


class IndexRun:
    def __init__(
        self,
        store: Store,
        writer: Writer,
        workers: WorkerPool,
        job: IndexJob,
        extractors: Sequence[Extractor],
    ) -> None:
        self._store, self._extractors = store, extractors
        self._writer, self._workers, self._job, self._rule = writer, workers, job, SkipRule()
        self.unfinished: list[str] = []  # files that a watch is to come back to
        if not job.reported:
            self._refuse_unknown_folders()

    def run(self) -> IndexReport:
        writer = self._writer
        plan = make_plan(
            writer.snapshot,
            self._job,
            skipped=writer.skipped,
            drives=load_drives(self._store, writer.snapshot.manifest.mounts),
            rule=self._rule,
            hash_all=self._hash,
        )
        self.unfinished = plan.unfinished
        self._note_folders(plan)
        writer.drop(np.array(list(plan.gone), np.int64))
        writer.identities.is_coming = partial(_is_coming, plan)
        self._reuse(plan)
        self._describe(plan)
        retagged, notices = backfill(writer, self._workers, self._extractors, plan.scan)
        self._forget_vacated_folders(plan)
        skipped = skipped_in(plan.scan, writer.skipped)
        return IndexReport(
            added=plan.counts["added"],
            updated=plan.counts["updated"],
            moved=plan.counts["moved"],
            removed=plan.counts["removed"],
            unchanged=plan.counts["unchanged"],
            skipped=skipped,
            notices=list(dict.fromkeys(plan.notices + notices)),
            retagged=retagged,
            passed_over=count_passed_over(plan.scan, writer.skipped),
        )

    def _refuse_unknown_folders(self) -> None:
        """A missing folder that the collection never held is a typing mistake."""
        snapshot = self._writer.snapshot
        for folder in filter(is_deleted, self._job.paths):
            remembered = any(is_under(each, folder) for each in snapshot.manifest.folders)
            if not remembered and not snapshot.at_or_under([folder]).any():
                raise NotFoundError(f"there is no folder {folder}; check its spelling")

    def _note_folders(self, plan: Plan) -> None:
        writer, scan = self._writer, plan.scan
        named = [] if self._job.reported else filter(os.path.isdir, self._job.paths)
        folders = {plan.renamed.get(each, each) for each in writer.snapshot.manifest.folders}
        writer.update(
            folders=tuple(
                sorted(folders.union(each for each in named if each not in scan.excluded))
            ),
            links=tuple(sorted(plan.links.items())),
            mounts=tuple(sorted(plan.drives)),
        )
        # Before any file of another drive is committed, or it would count as the old drive's.
        save_drives(self._store, plan.drives)
        save_kept(self._store, plan.kept, plan.looked_for)
        for path in writer.skipped.keys() - scan.files.keys():
            out_of_reach = scan.unseen.keys() & set(lineage(os.path.dirname(path)))
            if plan.covers(path) and not out_of_reach:
                del writer.skipped[path]

    def _forget_vacated_folders(self, plan: Plan) -> None:
        """Forget those that are gone, and whose images have all been dropped or have moved."""
        snapshot = self._writer.snapshot
        if plan.counts["moved"] or plan.counts["removed"] or plan.counts["added"]:
            awaited = self._writer.identities.awaited_paths()
            kept = (
                each
                for each in snapshot.manifest.folders
                if not is_deleted(each)
                or snapshot.at_or_under(snapshot.manifest.reach([each])).any()
                or any(is_under(path, each) for path in awaited)
            )
            self._writer.update(folders=tuple(kept))

    def _hash(self, paths: Sequence[str]) -> dict[str, str]:
        batches = self._workers.map("Looking for moved files", hash_files, paths)
        return {path: digest for batch in batches for path, digest in batch.items()}

    def _reuse(self, plan: Plan) -> None:
        before = self._writer.snapshot
        for start in range(0, len(plan.to_reuse), _REUSED_AT_ONCE):
            paths, rows, ids = zip(*plan.to_reuse[start : start + _REUSED_AT_ONCE], strict=True)
            files, items = before.items_of(np.array(rows))
            entries, image_ids = before.entries(items), np.array(ids)[files]
            # A moved file keeps its rows in all tables, and a copy gets rows of its own.
            copied = entries["image_id"] != image_ids
            entries["image_id"], entries["serial"][copied] = image_ids, 0
            entries["added"][image_ids == 0] = 0
            serials = self._append(plan, Batch(entries, [paths[each] for each in files], {}))
            for name, table in before.tables.items():
                if name != PLACES and not name.startswith(SPACE_TABLE.format("")):
                    held = copied & table.covers(items)
                    self._writer.add_rows(serials[held], {name: table.copy_of(items[held])})
            self._workers.progress("Reusing descriptions", start + len(paths), len(plan.to_reuse))

    def _describe(self, plan: Plan) -> None:
        """Describe the new and edited files, newest first, so that a long run is soon of use."""
        writer, files = self._writer, plan.scan.files
        paths = sorted(plan.to_describe, key=lambda path: -files[path].modified_ns)
        sources = [Source(path, plan.scan.sidecars.get(path, SidecarFiles())) for path in paths]
        work = partial(describe_files, extractors=self._extractors)
        writer.waiting = len(paths)
        for batch, failures, notices in self._workers.map("Describing images", work, sources):
            plan.notices += notices
            ids = [
                plan.indexed[each].image_id if each in plan.indexed else 0 for each in batch.paths
            ]
            batch.entries["image_id"] = ids
            own = batch.entries["image_id"][batch.entries["frame"] == 0]
            plan.counts.update("updated" if image_id else "added" for image_id in own)
            for path, error in failures.items():
                self._skip(plan, path, error)
            writer.waiting -= len(own) + len(failures)
            self._append(plan, batch)
        for path, _ in self._workers.crashed:
            self._skip(plan, path, ImageError("it crashed the worker that read it"))
        writer.waiting = 0

    def _append(self, plan: Plan, batch: Batch) -> Ints:
        # The size and time from before the file was read: if it changed since, it is read again.
        states = [plan.scan.files[path] for path in batch.paths]
        batch.entries["bytes"] = [state.bytes for state in states]
        batch.entries["modified_ns"] = [state.modified_ns for state in states]
        for path in batch.paths:
            self._writer.skipped.pop(path, None)
        return self._writer.append(batch)

    def _skip(self, plan: Plan, path: str, error: ImageError) -> None:
        state = plan.scan.files[path]
        if self._job.watching and changed_within(state, _PATIENCE_SECONDS):
            plan.unfinished.append(path)
            return
        self._writer.skipped[path] = self._rule.record(error, state)
        if path in plan.indexed and not error.passing:
            self._writer.drop(np.array([plan.indexed[path].image_id]))
            plan.counts["removed"] += 1


def _is_coming(plan: Plan, image: Identity) -> bool:
    """Whether an absent image's own file is among those that the run adds."""
    waiting = image.path in plan.scan.files and image.path not in plan.indexed
    return waiting and hash_files([image.path]).get(image.path) == image.content_hash
