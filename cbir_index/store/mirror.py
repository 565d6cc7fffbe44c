"""Keeping `catalog.duckdb` a mirror of the index and the SQLite files. It holds nothing else."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from cbir_index.errors import BusyError, StorageError
from cbir_index.extractors.metadata import FIELDS
from cbir_index.store import catalog, mirror_rows
from cbir_index.store.catalog import Connection
from cbir_index.store.files import remove, storage_errors
from cbir_index.store.layout import CATALOG, CATALOG_LOCK
from cbir_index.store.locks import locked
from cbir_index.store.log import MARKS, OPENINGS, SEARCHES

if TYPE_CHECKING:
    from cbir_index.store.store import Store

IMAGES = "images"
_SCHEMA = "schema"
_LOG = (SEARCHES, MARKS, OPENINGS)
_UPDATE_WAIT_SECONDS = 60
_READER_WAIT_SECONDS = 0.25  # A query may run for hours, and nothing waits for it.


class Mirror:
    def __init__(self, store: "Store") -> None:
        self._store, self._folder = store, store.folder
        fields = ", ".join(f"{name} {kind}" for name, kind in FIELDS.items())
        own = (Path(__file__).parent / "catalog.sql").read_text(encoding="utf-8")
        self._schema = own.format(fields=fields) + "".join(each.catalog for each in store.tables)

    def update(self) -> None:
        """Raises `BusyError` while a query or another program holds the file."""
        catalog.require_writable_name(self._folder)
        with self._locked(shared=False):
            self._update(self._folder)

    @contextmanager
    def reading(self, *, log: bool = True) -> Iterator[Connection]:
        """A read-only connection that is up to date. `log=False` lets searches and marks lag."""
        wanted = {key: each for key, each in self._versions().items() if log or key not in _LOG}
        for updated in (False, True):
            with ExitStack() as stack:
                try:
                    if updated:
                        self.update()
                    connection = stack.enter_context(self.as_it_is())
                except (BusyError, StorageError):
                    break
                if connection and (updated or wanted.items() <= _reached(connection).items()):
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
        with self._locked(shared=True):
            if not os.path.exists(self._store.path(CATALOG)):
                yield None
                return
            with catalog.attached(self._folder, read_only=True) as connection:
                yield connection

    def rebuild(self) -> None:
        """DuckDB keeps deleted rows in its bytes, so only a new file is free of them."""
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
        mirrored = {IMAGES, *_LOG, *(each.topic for each in self._store.tables if each.mirror)}
        now = {topic: each for topic, each in self._store.revisions().items() if topic in mirrored}
        return {topic: str(each) for topic, each in (schema | now).items()}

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
            if reached.get(_SCHEMA) != now[_SCHEMA]:
                return False
            if not (changed := {topic for topic in now if now[topic] != reached.get(topic)}):
                return True
            connection.begin()
            if IMAGES in changed:
                mirror_rows.mirror_images(connection, store.snapshot())
            if changed.intersection(_LOG):
                mirror_rows.mirror_log(connection, store, int(reached.get(MARKS, 0)))
            for each in store.tables:
                if each.mirror and each.topic in changed:
                    each.mirror(store, connection)
            connection.execute("DELETE FROM mirrored")
            catalog.insert(connection, "mirrored", {"topic": [*now], "version": [*now.values()]})
            connection.commit()
        return True


def _reached(connection: Connection) -> dict[str, str]:
    if not connection.execute("FROM duckdb_tables() WHERE table_name = 'mirrored'").fetchall():
        return {}
    return dict(connection.execute("FROM mirrored").fetchall())
