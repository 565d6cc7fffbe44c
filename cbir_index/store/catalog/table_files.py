"""Users' CSV and Parquet files, through DuckDB's readers."""

import glob
import json
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from cbir_index.errors import CbirError
from cbir_index.store.catalog.connection import Connection, gist, scratch
from cbir_index.store.files import utf8_path

_SEPARATORS = ",;\t|"
_LINES_SAMPLED = 200
_END = "the end of the file"
_READ_CSV = """
FROM read_csv($path, delim = $separator, columns = $columns, ignore_errors = $lenient,
    auto_detect = false, header = false, quote = '"', escape = '"', new_line = '\\n',
    null_padding = true, nullstr = chr(1), parallel = false, compression = 'none')
"""


class Row(NamedTuple):
    line: int  # where it starts in the file
    cells: list[str]


class TypedColumn(NamedTuple):
    name: str
    type: str  # DuckDB's
    values: list[Any]  # as JSON has them


@contextmanager
def scratch_connection() -> Iterator[Connection]:
    with closing(scratch()) as connection:
        connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        yield connection


def read_text(path: str) -> str:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CbirError(f"cannot read {path}: {str(error.strerror).lower()}") from error
    except UnicodeDecodeError as error:
        raise CbirError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    if "\0" in text:
        raise CbirError(f"{path} is not UTF-8 text; save it as CSV UTF-8")
    return text


def read_csv(path: str) -> tuple[list[Row], str]:
    """Every row that is not empty, the header too, as trimmed text; and the separator.

    DuckDB is not left to guess: after one ragged row, it would skip all earlier ones in silence.
    """
    lines = read_text(path).split("\n")
    with tempfile.TemporaryDirectory() as folder, scratch_connection() as connection:

        def split(some: list[str], separator: str, *, lenient: bool) -> list[list[str]]:
            copy = Path(folder, f"{len(some)}.csv")
            copy.write_text("\n".join(some) + "\n", encoding="utf-8", newline="")
            # A cell with a line break spreads its row's separators over two lines.
            width = 2 * max(line.count(separator) for line in some) + 2
            columns = {f"cell{place}": "VARCHAR" for place in range(width)}
            values = {"path": str(copy), "separator": separator, "columns": columns}
            rows = connection.execute(_READ_CSV, {**values, "lenient": lenient}).fetchall()
            return [[cell for cell in row if cell is not None] for row in rows]

        try:
            sample = lines[:_LINES_SAMPLED]
            separator = max(_SEPARATORS, key=lambda x: _regularity(split(sample, x, lenient=True)))
            *records, last = split([*lines, _END], separator, lenient=False) or [[]]
        except duckdb.Error as error:
            cause = gist(error).partition(" Original Line")[0].removeprefix("Invalid Input Error: ")
            raise CbirError(f"{path} is not valid CSV ({cause}); check its quotes") from error
    rows = list(_numbered([*records, last], lines))
    if last != [_END]:  # DuckDB ends without a word at a quote that is never closed.
        raise CbirError(f"{path}, line {rows[-1].line}: a quote is not closed; check its quotes")
    return [row for row in rows[:-1] if any(row.cells)], separator


def _regularity(records: list[list[str]]) -> tuple[int, int]:
    """How many rows have the most common number of cells, and that number."""
    widths = Counter(len(cells) for cells in records if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _numbered(records: list[list[str]], lines: list[str]) -> Iterator[Row]:
    """DuckDB passes over empty lines, and a quoted cell may span several."""
    place = 0
    for cells in records:
        while place < len(lines) and not lines[place]:
            place += 1
        yield Row(place + 1, [cell.strip() for cell in cells])
        place += 1 + sum(cell.count("\n") for cell in cells)


def read_parquet(path: str) -> tuple[list[TypedColumn], list[str]]:
    """The columns, and the names of those that are left out for holding binary data."""
    if not os.path.isfile(path):
        raise CbirError(f"cannot read {path}: no such file")
    with scratch_connection() as connection, utf8_path(*os.path.split(path)) as name:
        try:
            table = connection.read_parquet(glob.escape(name), hive_partitioning=False)
            columns, binary = [], []
            for place, (title, kind) in enumerate(zip(table.columns, table.types, strict=True), 1):
                if "BLOB" in str(kind):
                    binary.append(title)
                    continue
                cells = table.select(f"coalesce(to_json(#{place}), 'null')").fetchall()
                values = [json.loads(cell, parse_constant=lambda _: None) for (cell,) in cells]
                columns.append(TypedColumn(title, str(kind), values))
        except duckdb.Error as error:
            raise CbirError(f"{path} is not a whole Parquet file ({gist(error)})") from error
    return columns, binary
