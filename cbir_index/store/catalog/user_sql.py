"""Running SQL that users wrote, which may neither change the collection nor touch files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeAlias, TypeVar

import duckdb
import numpy as np

from cbir_index.arrays import Ints
from cbir_index.errors import SqlError
from cbir_index.extractors.metadata import ATTACHABLE
from cbir_index.limits import SQL_MEMORY
from cbir_index.store.catalog.connection import Connection, gist, is_damage, quoted
from cbir_index.store.files import utf8_path
from cbir_index.text import encodable

Result = TypeVar("Result")
Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any] | None

_ROWS_AT_ONCE = 4096
_WAKE_SECONDS = 0.1  # On Windows, Ctrl-C does not end a wait.
_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN, duckdb.StatementType.MULTI)


def stream_query(
    connection: Connection, query: str, parameters: Parameters
) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
    """Column names, made distinct, and rows, which are computed as they are asked for."""

    def rows() -> Iterator[tuple[Any, ...]]:
        while batch := _interruptible(connection, lambda: connection.fetchmany(_ROWS_AT_ONCE)):
            yield from batch

    _confined(connection, query, lambda text: connection.execute(text, parameters))
    return _distinct([column[0] for column in connection.description]), rows()


def matching_ids(connection: Connection, condition: str) -> Ints:
    """The ids of the images that meet a condition, which may name attached columns."""
    hidden = ATTACHABLE & {name.lower() for name in connection.table("attached").columns}
    shown = ", ".join(name for name in connection.table("images").columns if name not in hidden)
    source = f"(SELECT {shown} FROM images) AS images LEFT JOIN attached USING (image_id)"
    query = f"SELECT image_id FROM {source} WHERE (\n{condition}\n)"
    columns = _confined(connection, query, lambda text: connection.execute(text).fetchnumpy())
    return np.asarray(columns["image_id"])


def export_parquet(
    connection: Connection, query: str, parameters: Parameters, folder: str, name: str
) -> None:
    """The query may touch this one file, so its name should be one that nobody can guess."""

    def export(text: str) -> None:
        target = f"{quoted(path)} (FORMAT parquet, USE_TMP_FILE false)"
        connection.execute(f"COPY (FROM (\n{_without_semicolon(text)}\n)) TO {target}", parameters)

    with utf8_path(folder, name) as path:
        _confined(connection, query, export, path)


def _confined(
    connection: Connection, query: str, run: Callable[[str], Result], export: str | None = None
) -> Result:
    """Lock a read-only connection down for good, and run the query."""
    files = f"allowed_paths = [{quoted(export)}]" if export else "allowed_paths = []"
    connection.execute(f"SET TimeZone = 'UTC'; SET memory_limit = '{SQL_MEMORY}'; SET {files}")
    connection.execute("SET enable_external_access = false")
    if not export:  # Even so, the catalog's own file would stay readable.
        connection.execute("SET disabled_filesystems = 'LocalFileSystem'")
    connection.execute("SET lock_configuration = true")

    def checked() -> Result:
        statements = connection.extract_statements(text := encodable(query))
        # The settings above are the guard. This check gives the clearer message.
        if len(statements) != 1 or statements[0].type not in _READING:
            raise SqlError("SQL here is read-only; give exactly one SELECT statement")
        return run(text)

    return _interruptible(connection, checked)


def _interruptible(connection: Connection, work: Callable[[], Result]) -> Result:
    """On a thread, since DuckDB may not notice Ctrl-C while it works. Its errors become ours."""
    try:
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(work)
            try:
                while wait([running], _WAKE_SECONDS).not_done:
                    pass
                return running.result()
            finally:
                if not running.done():
                    connection.interrupt()
    except duckdb.PermissionException as error:
        raise SqlError("SQL here cannot touch files; to export, use `output=`") from error
    except duckdb.OutOfMemoryException as error:
        raise SqlError(f"the SQL needs more than its {SQL_MEMORY} of memory; narrow it") from error
    except duckdb.Error as error:
        if is_damage(error):
            raise
        raise SqlError(f"the SQL failed: {gist(error)}") from error


def _without_semicolon(statement: str) -> str:
    """An export wraps the statement in brackets."""
    data = statement.encode()
    ends = [start for start, _ in duckdb.tokenize(statement) if data[start : start + 1] == b";"]
    return data[: min(ends, default=None)].decode()


def _distinct(names: list[str]) -> list[str]:
    """`select *` over a join repeats names, and a row by name would lose values."""
    chosen: list[str] = []
    for name in names:
        options = (name, *(f"{name}_{number}" for number in range(1, len(names) + 1)))
        chosen.append(next(each for each in options if each not in chosen))
    return chosen
