"""One run of `index`: plan, describe in batches, commit."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.errors import NotFoundError
from cbir_index.extractors.description import Description
from cbir_index.ingest.describing import describe_files, hash_files
from cbir_index.ingest.plan import Plan, is_deleted, make_plan
from cbir_index.media.find import is_under
from cbir_index.progress import Progress
from cbir_index.records import IndexReport, Skipped
from cbir_index.store.entries import Batch
from cbir_index.store.manifest import ModelChoice
from cbir_index.store.segment_writing import LOOKUPS, PROJECTED
from cbir_index.store.snapshot import SkippedFile, Snapshot
from cbir_index.store.writer import Writer
from cbir_index.workers.pools import Pool, local_pool, map_batches

Result = TypeVar("Result")

_REUSED_AT_ONCE = 1024


class IndexRun:
    def __init__(self, writer: Writer, scheduler: str | None, progress: Progress) -> None:
        self._writer, self._scheduler, self._progress = writer, scheduler, progress
        self._crashed: list[str] = []
        self._cluster: Pool | None = None

    def run(
        self, folders: Sequence[str], *, exclude: Sequence[str], model: ModelChoice | None
    ) -> IndexReport:
        writer = self._writer
        with ExitStack() as stack:
            if self._scheduler:
                from cbir_index.workers.cluster import cluster_pool

                present = list(filter(os.path.exists, folders))
                self._cluster = stack.enter_context(cluster_pool(self._scheduler, present))
            plan = make_plan(
                writer.snapshot,
                folders,
                exclude=exclude,
                skipped=writer.skipped,
                hash_all=self._hash,
            )
            self._refuse_unknown_folders(plan, folders)
            self._note_settings(plan, folders, model)
            writer.drop(np.array(list(plan.gone), np.int64))
            self._reuse(plan)
            self.describe(plan)
            self._embed_the_rest(plan)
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

    def _note_settings(self, plan: Plan, folders: Sequence[str], model: ModelChoice | None) -> None:
        writer, manifest, scan = self._writer, self._writer.snapshot.manifest, plan.scan
        fingerprints = [*manifest.fingerprints, *([model.fingerprint] if model else [])]
        writer.update(
            model=model,
            fingerprints=tuple(dict.fromkeys(fingerprints)),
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

    def _map(
        self, step: str, function: Callable[[Sequence[str]], Result], paths: Sequence[str]
    ) -> Iterator[Result]:
        if not paths:
            return
        with ExitStack() as stack:
            pool = self._cluster or stack.enter_context(local_pool(len(paths)))
            done = 0
            self._progress(step, done, len(paths))
            for batch, result in map_batches(pool, function, paths, crashed=self._crashed.append):
                yield result
                done += len(batch)
                self._progress(step, done, len(paths))

    def _hash(self, paths: Sequence[str]) -> dict[str, str]:
        batches = self._map("Looking for moved files", hash_files, paths)
        return {path: digest for batch in batches for path, digest in batch.items()}

    def _reuse(self, plan: Plan) -> None:
        before = self._writer.snapshot
        for start in range(0, len(plan.to_reuse), _REUSED_AT_ONCE):
            paths, rows, ids = zip(*plan.to_reuse[start : start + _REUSED_AT_ONCE], strict=True)
            entries = before.entries(np.array(rows))
            entries["image_id"] = ids
            self._append(plan, Batch(entries, list(paths), _described(before, np.array(rows))))
            self._progress("Reusing descriptions", start + len(paths), len(plan.to_reuse))

    def describe(self, plan: Plan) -> None:
        """Describe and add the files that a plan lists."""
        manifest = self._writer.snapshot.manifest
        function = partial(describe_files, model=manifest.model)
        self._crashed.clear()
        for batch, failures in self._map("Describing images", function, plan.to_describe):
            ids = [
                plan.indexed[path].image_id if path in plan.indexed else 0 for path in batch.paths
            ]
            batch.entries["image_id"], batch.entries["models"] = ids, manifest.model_bit()
            plan.counts.update("updated" if image_id else "added" for image_id in ids)
            for path, error in failures.items():
                self._skip(plan, path, error.reason, passing=error.passing)
            self._append(plan, batch)
        for path in self._crashed:
            self._skip(plan, path, "it crashed the worker that read it", passing=False)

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

    def _embed_the_rest(self, plan: Plan) -> None:
        """Run the model on every indexed image that it has not seen, in whatever folder."""
        writer = self._writer
        if not (bit := writer.snapshot.manifest.model_bit()):
            return
        writer.commit()
        before = writer.snapshot
        missing = np.flatnonzero(before.live & (before.field("models") & bit == 0))
        row_of = dict(zip(before.paths(missing), missing.tolist(), strict=True))
        function = partial(describe_files, model=before.manifest.model, model_only=True)
        left = len(missing)
        for batch, _ in self._map(
            "Running the model", function, list(filter(os.path.exists, row_of))
        ):
            rows = np.array([row_of[path] for path in batch.paths], np.int64)
            same = before.entries(rows)["hash"] == batch.entries["hash"]
            rows, entries = rows[same], before.entries(rows[same])
            entries["models"] |= bit
            vectors = {name: values[same] for name, values in batch.columns.items()}
            writer.append(Batch(entries, before.paths(rows), _described(before, rows) | vectors))
            left -= len(rows)
        if left:
            plan.notices.append(
                f"the model could not read {left} indexed images; index their folders again"
            )


def _described(snapshot: Snapshot, rows: Ints) -> Description:
    """The columns that came from the image itself."""
    names = snapshot.row_types.keys() - {*LOOKUPS, *PROJECTED}
    return {name: snapshot.take(name, rows) for name in sorted(names)}
