"""Results go to stdout in the chosen format; notices go to stderr."""

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from numbers import Number
from typing import Any

from cbir_index.cli.options import Format
from cbir_index.errors import UsageError
from cbir_index.export import cell_text, plain, short_text, write_csv
from cbir_index.text import printable


def notify(*notices: str) -> None:
    for notice in notices:
        print(printable(notice), file=sys.stderr)


def print_json(document: Any) -> None:
    print(json.dumps(plain(document), indent=2))


def print_records(
    records: Iterable[Any], columns: Sequence[str], kind: Format, *, document: Any = None
) -> None:
    """Print dataclasses or dicts. JSON shows `document`, if there is one, in their place."""
    records = list(records)
    if kind == "json":
        print_json(records if document is None else document)
        return
    mappings = (each if isinstance(each, Mapping) else vars(each) for each in records)
    print_rows(columns, [[each[name] for name in columns] for each in mappings], kind)


def print_rows(columns: Sequence[str], rows: Sequence[Sequence[Any]], kind: Format) -> None:
    if kind == "json":
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    elif kind == "csv":
        write_csv(sys.stdout, columns, rows)
    elif kind == "paths":
        _print_paths(columns, rows)
    else:
        print(*_table_lines(columns, rows), sep="\n")


def _print_paths(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    if "path" not in columns and len(columns) != 1:
        raise UsageError("these results have no `path` column; choose another --format")
    place = columns.index("path") if "path" in columns else 0
    for path in (cell_text(row[place]) for row in rows if row[place] is not None):
        # A program gets the exact bytes, unless a newline would make two paths of them.
        exact = not sys.stdout.isatty() and "\n" not in path
        sys.stdout.buffer.write(os.fsencode(path if exact else printable(path)) + b"\n")


def _table_lines(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> Iterable[str]:
    aligned = []
    for place, name in enumerate(columns):
        values = [row[place] for row in rows]
        cells = [printable(short_text(value)) for value in (name, *values)]
        width = max(map(len, cells))
        numeric = any(isinstance(each, Number) and not isinstance(each, bool) for each in values)
        aligned.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
    return ("  ".join(cells).rstrip() for cells in zip(*aligned, strict=True))
