"""`index` and `remove`."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cbir_index.arguments import as_list
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.media.find import is_under
from cbir_index.media.source import PathLike, absolute
from cbir_index.progress import Progress
from cbir_index.records import IndexReport
from cbir_index.store.store import Store

NO_MODEL = "none"


class Indexing:
    def __init__(self, store: Store, progress: Progress) -> None:
        self._store, self._progress = store, progress

    def index(
        self,
        *folders: PathLike | Sequence[PathLike],
        model: PathLike | None = None,
        exclude: str | Sequence[str] = (),
        scheduler: str | None = None,
    ) -> IndexReport:
        from cbir_index.ingest.describing import choose_model
        from cbir_index.ingest.plan import is_deleted
        from cbir_index.ingest.run import IndexRun

        roots = [absolute(folder) for each in folders for folder in as_list(each)]
        if not roots:
            raise UsageError("name at least one folder to index")
        if not self._store.exists() and (missing := list(filter(is_deleted, roots))):
            raise NotFoundError(f"there is no folder {missing[0]}; check its spelling")
        choice = choose_model(model) if model and model != NO_MODEL else None
        self._store.create()
        with self._store.writer() as writer:
            before = writer.snapshot.manifest
            run = IndexRun(writer, scheduler, self._progress)
            report = run.run(
                roots, exclude=as_list(exclude), model=choice if model else before.model
            )
        notices = self._store.fold_if_free() if writer.snapshot.manifest != before else []
        return replace(report, notices=report.notices + notices)

    def remove(self, *paths: PathLike | Sequence[PathLike]) -> int:
        named = [path for each in paths for path in as_list(each)]
        targets = [absolute(path) for path in named]
        with self._store.writer() as writer:
            snapshot = writer.snapshot
            gone = np.zeros(snapshot.rows, bool)
            for path, target in zip(named, targets, strict=True):
                # Also as it was typed: a link there may have changed since it was indexed.
                inside = snapshot.at_or_under(
                    snapshot.manifest.reach([target, os.path.abspath(path)])
                )
                if not writer.forget_skipped(target) and not inside.any():
                    raise NotFoundError(f"{target} is not in the collection; nothing was removed")
                gone |= inside
            writer.drop(snapshot.field("image_id")[gone])
            known = snapshot.manifest.folders
            writer.update(
                folders=tuple(
                    each for each in known if not any(is_under(each, target) for target in targets)
                )
            )
        self._store.fold_if_free()
        return int(gone.sum())
