"""A SQLite file that threads and processes share."""

import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias
from urllib.parse import quote

from cbir_index.errors import BusyError, CbirError, DamageError, StorageError

Transaction: TypeAlias = sqlite3.Connection

_WAIT_SECONDS = 60
_REVISIONS = "CREATE TABLE IF NOT EXISTS revisions (topic TEXT PRIMARY KEY, revision INTEGER);"


class Database:
    def __init__(self, path: str, scripts: Sequence[str]) -> None:
        self.path = path
        self._schema = "\n".join([_REVISIONS, *scripts])
        self._local = threading.local()

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._connection() as connection:
            return connection.execute(query, parameters).fetchall()

    @contextmanager
    def writing(self, *topics: str) -> Iterator[Transaction]:
        """One transaction. Keep it brief: other writers wait. `topics` are those it changes."""
        with self._connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.executemany(
                "INSERT INTO revisions VALUES (?, 1)"
                " ON CONFLICT DO UPDATE SET revision = revision + 1",
                [(topic,) for topic in topics],
            )
            yield connection

    @contextmanager
    def _connection(self) -> Iterator[Transaction]:
        try:
            if not hasattr(self._local, "connection"):
                self._local.connection = self._open()
            yield self._local.connection
        except sqlite3.Error as error:
            raise translated(error, self.path) or error from None

    def _open(self) -> Transaction:
        address = f"file:{quote(os.fsencode(self.path))}"
        connection = sqlite3.connect(address, _WAIT_SECONDS, isolation_level=None, uri=True)
        version = zlib.crc32(self._schema.encode()) >> 1
        if connection.execute("PRAGMA user_version").fetchone()[0] != version:
            connection.executescript(
                f"BEGIN IMMEDIATE; {self._schema}; PRAGMA user_version = {version}; COMMIT"
            )
        return connection


def translated(error: sqlite3.Error, path: str) -> CbirError | None:
    """Our error for trouble with the file; None for any other."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return DamageError(f"{path} is damaged ({error})")
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return BusyError(f"another program holds {path}; close it there and try again")
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return StorageError(f"cannot use {path}: {error}; free some space or check its drive")
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return StorageError(f"cannot write {path}: {error}; check its drive and permissions")
    return None
