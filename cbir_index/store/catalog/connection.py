"""Brief connections to `catalog.duckdb`. Importing this module imports DuckDB, which is slow."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeAlias

import duckdb
import numpy as np

from cbir_index.arrays import Array
from cbir_index.errors import BusyError, CbirError, DamageError, StorageError
from cbir_index.store.files import inherited_mode, remove, storage_errors, utf8_path
from cbir_index.store.layout import CATALOG
from cbir_index.system import sync_folder

Connection: TypeAlias = duckdb.DuckDBPyConnection

_FILE_ERRORS = (duckdb.IOException, duckdb.SerializationException, duckdb.FatalException)
_OF_THE_DRIVE = ("Permission denied", "Read-only file", "Input/output error", "Stale file handle")
_HELD = ("Could not set lock", "handle conflict", "File is already open", "Sharing violation")
_CORRUPT = ("Data Corruption Error", "Corrupt database file")
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
}
# Small blocks keep a small collection small. The version lets older DuckDB clients in.
_NEW_FILE = "(BLOCK_SIZE 16384, STORAGE_VERSION 'v1.2.0')"


def quoted(text: str) -> str:
    """Text as a SQL literal, for the few statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def gist(error: Exception) -> str:
    """A DuckDB error on one line, without its echo of the query."""
    return " ".join(str(error).split("\n\nLINE")[0].split())


def create(folder: str, schema: str) -> None:
    """Write an empty catalog, whole or not at all. The caller holds the lock."""
    final, draft = os.path.join(folder, CATALOG), os.path.join(folder, CATALOG + ".draft")
    remove(draft, draft + ".wal")
    with translated(folder), utf8_path(folder, CATALOG + ".draft") as path:
        with closing(scratch()) as connection:
            connection.execute(f"ATTACH {quoted(path)} AS catalog {_NEW_FILE}; USE catalog")
            connection.execute(f"BEGIN; {schema}; COMMIT; CHECKPOINT catalog")
        os.chmod(draft, inherited_mode(draft))
        remove(final + ".wal")
        os.replace(draft, final)
        sync_folder(folder)


def scratch() -> Connection:
    """A database in memory, which downloads nothing."""
    return duckdb.connect(config=_SETTINGS)


def times(seconds: Sequence[float]) -> Array:
    return (np.array(seconds) * 1e6).astype("M8[us]")


def copy_rows(connection: Connection, table: str, rows: Sequence[Sequence[Any]]) -> None:
    """Add rows from SQLite, whose columns are the table's, and whose times are in seconds."""
    columns: dict[str, Array | Sequence[Any]] = {}
    described = connection.execute(f"DESCRIBE {table}").fetchall()
    for (name, kind, *_), values in zip(described, zip(*rows, strict=True), strict=False):
        plain = isinstance(values[0], int | float) and None not in values
        columns[name] = (
            times(values) if kind == "TIMESTAMP" else np.array(values) if plain else values
        )
    if rows:
        insert(connection, table, columns)


def replace_rows(connection: Connection, table: str, rows: Sequence[Sequence[Any]]) -> None:
    connection.execute(f"DELETE FROM {table}")
    copy_rows(connection, table, rows)


def register(
    connection: Connection, name: str, columns: Mapping[str, Array | Sequence[Any]]
) -> None:
    """Offer columns to SQL as the table `name`: much faster than inserting row by row.

    Give numbers as arrays. Lists become text or blobs, and may hold None.
    """
    arrays = {
        key: np.ascontiguousarray(values) if isinstance(values, np.ndarray) else _objects(values)
        for key, values in columns.items()
    }
    connection.register(name, arrays)


def insert(
    connection: Connection, table: str, columns: Mapping[str, Array | Sequence[Any]]
) -> None:
    if len(next(iter(columns.values()))):
        register(connection, "new_rows", columns)
        connection.execute(f"INSERT INTO {table} BY NAME FROM new_rows")


def fetch_dicts(connection: Connection, query: str) -> list[dict[str, Any]]:
    result = connection.execute(query)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def read_every_block(connection: Connection) -> None:
    """DuckDB verifies the checksum of each block that it reads."""
    for (table,) in connection.execute("SELECT table_name FROM duckdb_tables()").fetchall():
        connection.execute(f"SELECT max(hash(COLUMNS(*))) FROM {table}").fetchall()


def require_writable_name(folder: str) -> None:
    if "?" in folder:
        raise StorageError(
            f"DuckDB cannot write below a name with a question mark, as in {folder}; "
            "keep the collection elsewhere"
        )


def _objects(values: Sequence[Any]) -> Array:
    return np.fromiter(values, object, len(values))


@contextmanager
def attached(folder: str, *, read_only: bool) -> Iterator[Connection]:
    """A connection to the catalog as it is. The caller holds the lock."""
    with (
        translated(folder),
        utf8_path(folder, CATALOG) as path,
        closing(scratch()) as connection,
    ):
        mode = "READ_ONLY" if read_only else "READ_WRITE"
        try:
            connection.execute(f"ATTACH {quoted(path)} AS catalog ({mode}, TYPE duckdb)")
        except duckdb.Error as error:
            raise _diagnose(error, folder) or DamageError(
                f"{os.path.join(folder, CATALOG)} cannot be opened ({gist(error)})"
            ) from error
        connection.execute("USE catalog; SET enable_progress_bar = false")
        yield connection


@contextmanager
def translated(folder: str) -> Iterator[None]:
    try:
        with storage_errors(folder):
            yield
    except duckdb.Error as error:
        raise _diagnose(error, folder) or error from None
    except RuntimeError as error:  # DuckDB's word for Ctrl-C
        raise KeyboardInterrupt() if str(error) == "Query interrupted" else error from None


def _diagnose(error: duckdb.Error, folder: str) -> CbirError | None:
    """Our error for trouble with the file; None for any other."""
    path, message = os.path.join(folder, CATALOG), gist(error)
    if any(each in message for each in _HELD):
        holder = message.partition("Conflicting lock is held in ")[2].partition(". ")[0]
        return BusyError(
            f"another program{f', {holder},' if holder else ''} holds {path} open; "
            "close it there and try again"
        )
    if any(cause in message for cause in ("No space left", "quota exceeded", "File too large")):
        return StorageError(f"cannot write {path}: the disk is full; free some space and try again")
    if any(cause in message for cause in _OF_THE_DRIVE):
        return StorageError(f"cannot use {path}: {message}; check its drive and permissions")
    if is_damage(error):
        return DamageError(f"{path} is damaged ({message})")
    return None


def is_damage(error: duckdb.Error) -> bool:
    return isinstance(error, _FILE_ERRORS) or any(each in str(error)[:60] for each in _CORRUPT)
