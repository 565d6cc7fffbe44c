"""Keeping `catalog.duckdb` a mirror of the index and the SQLite files. It holds nothing else."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from cbir_index.errors import BusyError, DamageError, StorageError
from cbir_index.extractors.metadata import FIELDS
from cbir_index.store.catalog import connection as catalog
from cbir_index.store.catalog import mirror_rows
from cbir_index.store.catalog.connection import Connection
from cbir_index.store.files import remove, storage_errors
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.layout import CATALOG, CATALOG_LOCK
from cbir_index.store.locks import locked
from cbir_index.store.state.database import Database
from cbir_index.store.state.log import MARKS, OPENINGS, SEARCHES

IMAGES = "images"
_SCHEMA, _STATE = "schema", "state"  # beside the topics: its checksum, and its latest revision
_LOG = (SEARCHES, MARKS, OPENINGS)
_UPDATE_WAIT_SECONDS = 60
_READER_WAIT_SECONDS = 0.25  # A query may run for hours, and nothing waits for it.


class Mirrored(Protocol):
    """What the catalog is a mirror of."""

    folder: str

    @property
    def state(self) -> Database: ...
    def path(self, name: str) -> str: ...
    def snapshot(self) -> Snapshot: ...
    def revisions(self) -> dict[str, int]: ...


class Mirror:
    """Updates and opens the catalog. `updates` fill the tables of `schema`, each for a topic."""

    def __init__(
        self,
        store: Mirrored,
        schema: str,
        updates: Sequence[tuple[str, Callable[[Connection], None]]],
    ) -> None:
        self._store, self._folder, self._updates = store, store.folder, updates
        self._topics = {_SCHEMA, IMAGES, *_LOG, *(topic for topic, _ in updates)}
        fields = ", ".join(f"{name} {kind}" for name, kind in FIELDS.items())
        own = (Path(__file__).parent / "schema.sql").read_text(encoding="utf-8")
        self._schema = own.format(fields=fields) + schema

    def update(self) -> None:
        """Bring the file up to date. Raises `BusyError` while anything else holds it."""
        catalog.require_writable_name(self._folder)
        with self._locked(shared=False):
            self._update(self._folder)

    @contextmanager
    def reading(self, *, log: bool = True) -> Iterator[Connection]:
        """A read-only connection that is up to date. `log=False` lets searches and marks lag."""
        now, topics = self._versions(), self._topics - {*(() if log else _LOG)}
        for updated in (False, True):
            with ExitStack() as stack:
                try:
                    if updated:
                        self.update()
                    connection = stack.enter_context(self.as_it_is())
                except (BusyError, StorageError):
                    break
                if connection and (updated or not topics & _changed(now, _reached(connection))):
                    yield connection
                    return
        # The file is held or read-only, so a copy of it catches up instead.
        with storage_errors(self._folder), tempfile.TemporaryDirectory(prefix="cbir-") as private:
            with self._locked(shared=True):
                for name in (CATALOG, CATALOG + ".wal"):
                    # Windows may refuse, and then the copy is made from nothing.
                    with suppress(FileNotFoundError, PermissionError):
                        shutil.copyfile(self._store.path(name), os.path.join(private, name))
            self._update(private)
            with catalog.attached(private, read_only=True) as connection:
                yield connection

    @contextmanager
    def as_it_is(self) -> Iterator[Connection | None]:
        """A read-only connection to the file, or None if there is none."""
        with self._locked(shared=True), ExitStack() as stack:
            try:
                connection = stack.enter_context(catalog.attached(self._folder, read_only=True))
            except DamageError:
                if os.path.exists(self._store.path(CATALOG)):  # A purge deletes it at any time.
                    raise
                connection = None
            yield connection

    def rebuild(self) -> None:
        """Make a new file, since DuckDB keeps deleted rows in its bytes."""
        with storage_errors(self._folder), self._locked(shared=True):
            remove(self._store.path(CATALOG), self._store.path(CATALOG + ".wal"))
        with suppress(BusyError):
            self.update()

    def _locked(self, *, shared: bool) -> AbstractContextManager[None]:
        busy = f"another cbir command is using {self._store.path(CATALOG)}; try again when it ends"
        wait = _UPDATE_WAIT_SECONDS if shared else _READER_WAIT_SECONDS
        return locked(self._store.path(CATALOG_LOCK), shared=shared, wait=wait, busy=busy)

    def _versions(self) -> dict[str, str]:
        schema = {_SCHEMA: zlib.crc32(self._schema.encode())}
        now = schema | self._store.revisions()
        return {topic: str(each) for topic, each in now.items() if topic in self._topics}

    def _update(self, folder: str) -> None:
        if not (os.path.exists(os.path.join(folder, CATALOG)) and self._catch_up(folder)):
            version = f"INSERT INTO mirrored VALUES ('{_SCHEMA}', '{self._versions()[_SCHEMA]}')"
            catalog.create(folder, self._schema + version)
            self._catch_up(folder)

    def _catch_up(self, folder: str) -> bool:
        """One transaction. The versions are read first, so a change meanwhile is not missed."""
        store, now = self._store, self._versions()
        with catalog.attached(folder, read_only=False) as connection:
            reached = _reached(connection)
            since = int(reached.pop(_STATE, 0))
            if reached.get(_SCHEMA) != now[_SCHEMA] or (since and not store.state.has_had(since)):
                return False
            if not (changed := _changed(now, reached)):
                return True
            connection.begin()
            if IMAGES in changed:
                mirror_rows.mirror_images(connection, store.snapshot())
            if changed.intersection(_LOG):
                mirror_rows.mirror_log(connection, store.state, int(reached.get(MARKS, 0)))
            for update in (update for topic, update in self._updates if topic in changed):
                update(connection)
            latest = max(store.state.revisions().values(), default=0)
            now[_STATE] = str(latest * store.state.has_had(latest))
            connection.execute("DELETE FROM mirrored")
            catalog.insert(connection, "mirrored", {"topic": [*now], "version": [*now.values()]})
            connection.commit()
        return True


def _changed(now: dict[str, str], reached: dict[str, str]) -> set[str]:
    return {topic for topic, _ in now.items() ^ reached.items()}


def _reached(connection: Connection) -> dict[str, str]:
    if not connection.execute("FROM duckdb_tables() WHERE table_name = 'mirrored'").fetchall():
        return {}
    return dict(connection.execute("FROM mirrored").fetchall())
