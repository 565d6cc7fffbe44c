"""Finding damage, and rebuilding each part of a collection from the parts that are sound."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from cbir_index.errors import DamageError
from cbir_index.ingest.backfill import pending_work
from cbir_index.ingest.repair_index import index_problems, rebuild_index
from cbir_index.reports import CheckReport
from cbir_index.store import layout
from cbir_index.store.catalog import connection as catalog
from cbir_index.store.files import remove, storage_errors
from cbir_index.store.index.manifest import FORMAT, read_document
from cbir_index.store.migrations import upgrade
from cbir_index.store.state import salvage
from cbir_index.store.store import Store


def check(store: Store, *, repair: bool) -> CheckReport:
    store.require()
    store.create()
    state, cache = store.databases
    finders = [each.altered for each in store.tables if each.altered]
    with storage_errors(store.folder):
        problems, repairs = _upgrade(store, repair)
        if problems and not repairs:
            return CheckReport(False, problems, [])
        # The catalog comes after the index, whose repair may need its list of images.
        parts: list[tuple[Callable[[], list[str]], Callable[[], list[str]]]] = [
            (
                partial(_problems, partial(salvage.examine, state, finders)),
                lambda: [salvage.salvage(state, finders)],
            ),
            (partial(_problems, partial(salvage.examine, cache)), partial(_empty_cache, store)),
            (partial(index_problems, store), partial(rebuild_index, store)),
            (partial(_problems, partial(_read_catalog, store)), lambda: ["rebuilt the catalog"]),
        ]
        with store.writer_lock():
            for examine, mend in parts:
                problems += (found := examine())
                repairs += mend() if found and repair else []
        if repairs:
            store.release()
            remove(store.path(layout.CATALOG), store.path(layout.CATALOG + ".wal"))
            store.flush()
        pending, unfinished = [], True
        with suppress(DamageError):
            snapshot = store.snapshot()
            pending = pending_work(snapshot, snapshot.due())
            unfinished = bool(snapshot.manifest.mending)
        return CheckReport(not unfinished and (repair or not problems), problems, repairs, pending)


def _upgrade(store: Store, repair: bool) -> tuple[list[str], list[str]]:
    """The problems and repairs of an older format. A newer one is refused untouched."""
    for name in (layout.MANIFEST, layout.MANIFEST_COPY):
        with suppress(DamageError):
            if read_document(store.folder, name)[0] == FORMAT:
                return [], []
            break
    else:
        return [], []
    notes: list[str] = []
    if (problems := _problems(store.manifest)) and repair:
        upgrade(store, notes)
        notes.append("upgraded the collection")
    return problems, notes


def _problems(read: Callable[[], object]) -> list[str]:
    """Only what fails twice is damage: a drive may misread once."""
    try:
        with suppress(DamageError):
            read()
            return []
        read()
    except DamageError as error:
        return [error.problem]
    return []


def _empty_cache(store: Store) -> list[str]:
    store.databases[1].delete()
    return ["emptied the cache; labels and copies are found again when they are next needed"]


def _read_catalog(store: Store) -> None:
    with store.mirror.as_it_is() as connection:
        if connection:
            catalog.read_every_block(connection)
