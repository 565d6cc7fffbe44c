"""Running an extractor when a command needs its table, also beside an index run."""

import time
from collections import defaultdict
from contextlib import suppress
from weakref import WeakKeyDictionary

import numpy as np

from cbir_index.arrays import Ints, distinct
from cbir_index.errors import BusyError, StorageError
from cbir_index.extractors.extractor import Extractor, Rows
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.index.table import Table, UnsavedSegment
from cbir_index.store.store import Store

_SAVE_SECONDS = 10.0

# Rows wait here, by table, for as long as the collection is busy or read-only.
_unsaved: WeakKeyDictionary[Store, defaultdict[str, list[tuple[Ints, Rows]]]] = WeakKeyDictionary()


def extract(
    store: Store,
    snapshot: Snapshot,
    which: str | Extractor,
    items: Ints,
    step: str = "Reading images",
) -> Table:
    """An extractor's table, after it has run on those of these items that it lacked.

    An item whose file is away, has changed or cannot be read stays uncovered.
    """
    known = {each.name: each for each in snapshot.extractors}
    extractor = known[which] if isinstance(which, str) else which
    name = extractor.name
    unsaved = _unsaved.setdefault(store, defaultdict(list))[name]
    table = _as_it_is(store, snapshot, name, unsaved)
    items = items[~table.covers(items, extractor.version)]
    files = distinct(snapshot.file_rows(items[snapshot.entries(items)["bytes"] > 0]))
    if not (len(files) or unsaved):
        return table
    try:
        _run(store, snapshot, extractor, files, step)
    finally:
        _save(store, name, last=True)
    return _as_it_is(store, snapshot, name, unsaved)


def drop_tables(store: Store, *names: str) -> None:
    """Delete extractors' tables. In a busy or read-only collection they stay for a later call."""
    for name in names:
        _unsaved.get(store, defaultdict()).pop(name, None)
    if store.manifest().tables.keys() & set(names):
        with suppress(BusyError, StorageError), store.writer(wait=0) as writer:
            writer.is_news = False
            for name in names:
                writer.replace(writer.snapshot.manifest.with_table(name, ()))


def _run(store: Store, snapshot: Snapshot, extractor: Extractor, files: Ints, step: str) -> None:
    from cbir_index.ingest.backfill import extract_indexed
    from cbir_index.workers.worker_pool import WorkerPool

    workers, saved_at = WorkerPool(store.folder, store.progress), time.monotonic()
    batches = extract_indexed(snapshot, workers, step, [extractor], files, resized=False)
    for serials, tables, _ in batches:
        if len(serials):
            _unsaved[store][extractor.name].append((serials, tables[extractor.name]))
        if time.monotonic() - saved_at > _SAVE_SECONDS:
            _save(store, extractor.name, last=False)
            saved_at = time.monotonic()


def _save(store: Store, name: str, *, last: bool) -> None:
    """The lock is held only to write, so that no index run has to wait for the reading."""
    if not (parts := [*(unsaved := _unsaved[store][name])]):
        return
    with suppress(BusyError, StorageError):
        with store.writer(wait=0) as writer:
            writer.is_news, writer.finishes = False, last
            for serials, rows in parts:
                still_indexed = np.flatnonzero(writer.snapshot.items.row_of_serial[serials] >= 0)
                writer.add_rows(serials[still_indexed], {name: rows.take(still_indexed)})
        saved = {*map(id, parts)}  # Another thread may have added or saved some meanwhile.
        unsaved[:] = [each for each in unsaved if id(each) not in saved]


def _as_it_is(
    store: Store, snapshot: Snapshot, name: str, unsaved: list[tuple[Ints, Rows]]
) -> Table:
    """The latest rows, for the items of the caller's snapshot."""
    held, latest = [UnsavedSegment(*each) for each in unsaved], store.snapshot()
    if latest is snapshot and name in snapshot.tables and not held:
        return snapshot.tables[name]
    stored = latest.tables[name].segments if name in latest.tables else []
    return Table([*stored, *held], snapshot.items, latest.manifest.next_serial)
