"""A SQLite file that threads and processes share."""

import os
import platform
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias
from urllib.parse import quote

from cbir_index.errors import BusyError, CbirError, DamageError, StorageError
from cbir_index.store.files import create_empty, remove, version_of

Transaction: TypeAlias = sqlite3.Connection

COMPANIONS = ("-wal", "-shm", "-journal")
_WAIT_SECONDS = 60
_CACHE_KB = 32_000  # A search reads all over the indexes of a long log.
_CACHE_LOG_PAGES = 100  # The default log of 4 MB would outweigh a small collection.
_OWN_TABLES = """
CREATE TABLE IF NOT EXISTS revisions (topic TEXT PRIMARY KEY, revision INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS past_revisions (revision INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS drives (seen TEXT PRIMARY KEY, remote INTEGER NOT NULL);
"""
_REMOTE = ("nfs", "cifs", "smb", "afp", "9p", "dav", "fuse.", "virtiofs", "ceph", "lustre", "gpfs")


class Database:
    """Runs queries and transactions. Only a `disposable` one is made again if it is lost."""

    def __init__(self, path: str, scripts: Sequence[str], *, disposable: bool = False) -> None:
        self.path, self.scripts, self._disposable = path, scripts, disposable
        self._idle: list[tuple[object, Transaction]] = []
        self._in_use = threading.local()

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self.connected() as connection:
            return connection.execute(query, parameters).fetchall()

    def revisions(self) -> dict[str, int]:
        """For each topic, the number of the last transaction that changed it."""
        return dict(self.rows("SELECT topic, revision FROM revisions"))

    def has_had(self, revision: int) -> bool:
        """Whether a revision is in this file's past, which it is not in a backup from before it."""
        return bool(self.rows("SELECT 1 FROM past_revisions WHERE revision = ?", [revision]))

    @contextmanager
    def writing(
        self, *topics: str, durable: bool = True, wait: float = _WAIT_SECONDS
    ) -> Iterator[Transaction]:
        """One transaction, which changes these topics. Keep it brief: other writers wait.

        A power cut may undo the last ones that are not `durable`.
        """
        with self.connected() as connection:
            flush = durable and not self._disposable
            connection.execute(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
            with connection:
                connection.execute(f"PRAGMA busy_timeout = {1000 * wait:.0f}")
                try:
                    connection.execute("BEGIN IMMEDIATE")
                finally:
                    connection.execute(f"PRAGMA busy_timeout = {1000 * _WAIT_SECONDS}")
                [(last,)] = connection.execute("SELECT coalesce(max(revision), 0) FROM revisions")
                revision = max(last + 1, time.time_ns() // 1000)  # so that no two files share one
                rows = [(topic, revision) for topic in topics]
                connection.executemany("REPLACE INTO revisions VALUES (?, ?)", rows)
                if topics and not self._disposable:
                    connection.execute("REPLACE INTO past_revisions VALUES (?)", [revision])
                yield connection
            if flush:  # So a copy of the one file is a backup, also while it is open.
                with suppress(sqlite3.OperationalError):
                    connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def scrub(self) -> None:
        """Leave no trace of deleted rows in the file's bytes."""
        with self.connected() as connection:
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise BusyError(f"another program reads {self.path}; close it there and try again")

    def create(self) -> None:
        create_empty(self.path)
        self.revisions()

    def delete(self) -> None:
        self.close()
        remove(*(self.path + ending for ending in (*COMPANIONS, "")))

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop()[1].close()

    @contextmanager
    def connected(self) -> Iterator[Transaction]:
        """The connection that this thread is using, or else an idle one."""
        if current := getattr(self._in_use, "connection", None):
            yield current
            return
        try:
            identity, connection = self._borrow()
            self._in_use.connection = connection
            try:
                yield connection
            finally:
                self._in_use.connection = None
                self._idle.append((identity, connection))
        except sqlite3.Error as error:
            self.close()  # It may have cached a page that was misread.
            raise translated(error, self.path) or error from None

    def _identity(self) -> object:
        """A connection is stale after a fork or a repair, or once its log has been taken away."""
        file, log = version_of(self.path), version_of(self.path + "-wal")
        return os.getpid(), file and (file[0] if log else file), log and log[0]

    def _borrow(self) -> tuple[object, Transaction]:
        now = self._identity()
        with suppress(IndexError):
            while (found := self._idle.pop())[0] != now:
                found[1].close()
            return found
        connection = self._open()
        return self._identity(), connection

    def _open(self) -> Transaction:
        folder, present = os.path.dirname(self.path), os.path.exists(self.path)
        if not present and not self._disposable:
            raise DamageError(f"{self.path} is missing")
        writable = os.access(folder, os.W_OK) and (not present or os.access(self.path, os.W_OK))
        if present and not writable:
            # Without a log beside it the file is whole, and SQLite could not make one to look.
            logged = any(os.path.exists(self.path + each) for each in ("-wal", "-journal"))
            return connect(self.path, "mode=ro" if logged else "immutable=1")
        connection = connect(self.path, "mode=rwc" if writable else "mode=memory")
        try:
            self._prepare(connection)
        except BaseException:
            connection.close()  # Windows would not let a repair delete the file.
            raise
        return connection

    def _prepare(self, connection: Transaction) -> None:
        connection.executescript(f"PRAGMA fullfsync = ON; PRAGMA cache_size = -{_CACHE_KB}")
        if self._disposable:
            connection.execute(f"PRAGMA wal_autocheckpoint = {_CACHE_LOG_PAGES}")
        schema = "\n".join([_OWN_TABLES, *self.scripts])
        version = zlib.crc32(schema.encode()) >> 1
        if connection.execute("PRAGMA user_version").fetchone()[0] != version:
            connection.executescript(
                f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {version}; COMMIT"
            )
        _suit_drive(connection, os.path.dirname(self.path))


def connect(path: str, options: str, wait: float = _WAIT_SECONDS) -> Transaction:
    try:
        if options == "mode=rwc":
            create_empty(path)  # SQLite would make it readable by everyone.
        address = f"file:{quote(os.fsencode(path))}?{options}"
        return sqlite3.connect(
            address, wait, isolation_level=None, check_same_thread=False, uri=True
        )
    except (sqlite3.Error, OSError) as error:
        raise StorageError(
            f"cannot open {path}: {error}; check its drive and permissions"
        ) from None


def _suit_drive(connection: Transaction, folder: str) -> None:
    """A write-ahead log spares each search two flushes, but is unsafe between machines.

    So it is given up for good once any machine has seen the file on a network drive.
    """
    seen = f"{platform.node()} {os.stat(folder).st_dev}"
    if connection.execute("SELECT 1 FROM drives WHERE seen = ?", [seen]).fetchall():
        return
    import psutil

    mounts = [
        each
        for each in psutil.disk_partitions(all=True)
        if os.path.join(folder, "").startswith(os.path.join(each.mountpoint, ""))
    ]
    mount = max(reversed(mounts), key=lambda each: len(each.mountpoint), default=None)
    remote = not mount or "remote" in mount.opts or any(each in mount.fstype for each in _REMOTE)
    remote = remote or bool(connection.execute("SELECT 1 FROM drives WHERE remote").fetchall())
    with suppress(sqlite3.OperationalError):  # Another process has it open: the next one tries.
        connection.execute(f"PRAGMA journal_mode = {'DELETE' if remote else 'WAL'}").fetchall()
        connection.execute("INSERT OR IGNORE INTO drives VALUES (?, ?)", [seen, remote])


def translated(error: sqlite3.Error, path: str) -> CbirError | None:
    """Our error for trouble with the file; None for any other."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return DamageError(f"{path} is damaged ({error})")
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return BusyError(f"another program holds {path}; close it there and try again")
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return StorageError(f"cannot use {path}: {error}; free some space, or check its drive")
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return StorageError(f"cannot write {path}: {error}; check its drive and permissions")
    return None
