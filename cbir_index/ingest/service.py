"""`index`."""

import os
from collections.abc import Sequence
from contextlib import ExitStack

from cbir_index.errors import NotFoundError, UsageError
from cbir_index.extractors.learned import choose_model
from cbir_index.ingest.fitting import derive_spaces
from cbir_index.ingest.plan import is_deleted
from cbir_index.ingest.run import IndexRun
from cbir_index.media.source import PathLike
from cbir_index.records import IndexReport
from cbir_index.store.store import Store
from cbir_index.workers.crew import Crew

NO_MODEL = "none"


def index(
    store: Store,
    roots: Sequence[str],
    *,
    model: PathLike | None,
    exclude: Sequence[str],
    scheduler: str | None,
) -> IndexReport:
    if not roots:
        raise UsageError("name at least one folder to index")
    if not store.exists() and (missing := list(filter(is_deleted, roots))):
        raise NotFoundError(f"there is no folder {missing[0]}; check its spelling")
    choices = {"model": None if model == NO_MODEL else choose_model(model)} if model else {}
    store.create()
    with store.writer(derive_spaces) as writer, ExitStack() as stack:
        before, cluster = writer.snapshot.manifest, None
        if scheduler:
            from cbir_index.workers.cluster import cluster_pool

            cluster = stack.enter_context(cluster_pool(scheduler, [*filter(os.path.exists, roots)]))
        writer.update(**choices)
        report = IndexRun(writer, Crew(store.progress, cluster)).run(roots, exclude=exclude)
    if writer.snapshot.manifest != before:
        store.flush()
    return report
