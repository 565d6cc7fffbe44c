"""Locks that other threads and processes respect, and that die with the process."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from cbir_index.errors import BusyError, StorageError
from cbir_index.store.state.database import connect, translated


@contextmanager
def locked(path: str, *, wait: float, busy: str, shared: bool = False) -> Iterator[None]:
    """A transaction on an empty database: SQLite knows the locks of every system and drive."""
    if not os.access(path if os.path.exists(path) else os.path.dirname(path), os.W_OK):
        if not shared:
            raise StorageError(f"cannot write {path}; check its drive and permissions")
        yield  # Who may not write has nobody to keep out.
        return
    with closing(connect(path, "mode=rwc", wait)) as connection:
        try:
            connection.execute("PRAGMA journal_mode = OFF")
            connection.executescript(
                "BEGIN; PRAGMA schema_version" if shared else "BEGIN EXCLUSIVE"
            )
        except sqlite3.Error as error:
            ours = translated(error, path)
            raise BusyError(busy) if isinstance(ours, BusyError) else ours or error from None
        yield
