"""Brief connections to `catalog.duckdb`. Importing this module imports DuckDB, which is slow."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import duckdb
import numpy as np

from cbir_index.arrays import Array
from cbir_index.errors import BusyError, CbirError, DamageError, StorageError
from cbir_index.store.files import locked, storage_errors, sync_folder, utf8_path
from cbir_index.store.layout import CATALOG, CATALOG_LOCK

Connection: TypeAlias = duckdb.DuckDBPyConnection
WAIT_SECONDS = 3.0  # for another program; our own processes are waited for much longer

_OWN_WAIT_SECONDS = 20
_FILE_ERRORS = (duckdb.IOException, duckdb.SerializationException, duckdb.FatalException)
_CORRUPT = ("Data Corruption Error", "Corrupt database file")
_SCHEMA = Path(__file__).parent / "schema"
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


def create(folder: str) -> None:
    """Write an empty catalog. It appears whole or not at all."""
    draft = os.path.join(folder, CATALOG + ".draft")
    for leftover in (draft, draft + ".wal"):
        with suppress(FileNotFoundError):
            os.remove(leftover)
    with _translated(folder), utf8_path(folder, CATALOG + ".draft") as path:
        with closing(duckdb.connect(config=_SETTINGS)) as connection:
            connection.execute(f"ATTACH {quoted(path)} AS catalog {_NEW_FILE}; USE catalog; BEGIN")
            for script in sorted(_SCHEMA.glob("*.sql"), key=lambda each: each.stem != "core"):
                connection.execute(script.read_text(encoding="utf-8"))
            connection.execute("COMMIT; CHECKPOINT catalog")
        os.replace(draft, os.path.join(folder, CATALOG))
        sync_folder(folder)


@contextmanager
def reading(folder: str, *, wait: bool = True) -> Iterator[Connection]:
    """A read-only connection to the catalog as it is. `Store.reading` first updates it."""
    with _attached(folder, read_only=True, wait=wait) as connection:
        yield connection


@contextmanager
def writing(folder: str, *, wait: bool = True) -> Iterator[Connection]:
    """One transaction, committed if the block ends without an error."""
    with _attached(folder, read_only=False, wait=wait) as connection:
        connection.begin()
        yield connection
        connection.commit()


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
def _attached(folder: str, *, read_only: bool, wait: bool) -> Iterator[Connection]:
    shown = os.path.join(folder, CATALOG)
    with ExitStack() as stack:
        stack.enter_context(_translated(folder))
        stack.enter_context(
            locked(
                os.path.join(folder, CATALOG_LOCK),
                shared=read_only,
                wait=wait * _OWN_WAIT_SECONDS,
                busy=f"another cbir command is using {shown}; try again when it ends",
            )
        )
        if not os.path.isfile(shown) or not os.path.getsize(shown):
            raise DamageError(f"{shown} is missing or empty")
        if not read_only:
            require_writable_name(folder)
        path = stack.enter_context(utf8_path(folder, CATALOG))
        connection = stack.enter_context(closing(duckdb.connect(config=_SETTINGS)))
        mode = "READ_ONLY" if read_only else "READ_WRITE"
        deadline = time.monotonic() + wait * WAIT_SECONDS
        while True:
            try:
                connection.execute(f"ATTACH {quoted(path)} AS catalog ({mode}, TYPE duckdb)")
                break
            except duckdb.Error as error:
                if (
                    not isinstance(_diagnose(error, folder), BusyError)
                    or time.monotonic() > deadline
                ):
                    raise _diagnose(error, folder) or DamageError(
                        f"{shown} cannot be opened ({gist(error)})"
                    ) from error
                time.sleep(0.1)
        connection.execute("USE catalog; SET enable_progress_bar = false")
        yield connection


@contextmanager
def _translated(folder: str) -> Iterator[None]:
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
    if "Could not set lock" in message or "handle conflict" in message:
        holder = message.partition("Conflicting lock is held in ")[2].partition(". ")[0]
        return BusyError(
            f"another program{f', {holder},' if holder else ''} holds {path} open; "
            "close it there and try again"
        )
    if any(cause in message for cause in ("No space left", "quota exceeded", "File too large")):
        return StorageError(f"cannot write {path}: the disk is full; free some space and try again")
    if any(cause in message for cause in ("Permission denied", "Read-only file system")):
        return StorageError(f"cannot open {path}: {message}; check its drive and permissions")
    if is_damage(error):
        return DamageError(f"{path} is damaged ({message})")
    return None


def is_damage(error: duckdb.Error) -> bool:
    return isinstance(error, _FILE_ERRORS) or any(each in str(error)[:60] for each in _CORRUPT)
