"""Results go to stdout in the chosen format; notices go to stderr."""

import itertools
import json
import os
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Number
from typing import Any

from cbir_index.cli.options import Format
from cbir_index.errors import UsageError, with_flags
from cbir_index.export import cell_text, plain, short_text, write_csv
from cbir_index.text import printable

_MEASURED_ROWS = 10_000  # The first rows of a table decide its columns' widths.


def notify(*notices: str) -> None:
    for notice in notices:
        print(printable(with_flags(notice)), file=sys.stderr)


def print_json(document: Any) -> None:
    print(json.dumps(plain(document), indent=2))


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.writelines(line + "\n" for line in lines)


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


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[Any]], kind: Format) -> None:
    """Print rows as they come, so that there may be any number of them."""
    if kind == "json":
        print_json_list(dict(zip(columns, row, strict=True)) for row in rows)
    elif kind == "csv":
        write_csv(sys.stdout, columns, rows)
    elif kind == "paths":
        _print_paths(columns, rows)
    else:
        for line in table_lines(columns, iter(rows)):
            print(line)


def print_json_list(documents: Iterable[Any], *, indent: int | None = 2) -> None:
    """Print documents as they come. Without `indent` each is one line, which is much faster."""
    opening = "[\n"
    for each in documents:
        print(opening + textwrap.indent(json.dumps(plain(each), indent=indent), "  "), end="")
        opening = ",\n"
    print("[]" if opening == "[\n" else "\n]")


def _print_paths(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    if "path" not in columns and len(columns) != 1:
        raise UsageError("these results have no `path` column; choose another --format")
    place = columns.index("path") if "path" in columns else 0
    for path in (cell_text(row[place]) for row in rows if row[place] is not None):
        # A program gets the exact bytes, unless a newline would make two paths of them.
        exact = not sys.stdout.isatty() and "\n" not in path
        sys.stdout.buffer.write(os.fsencode(path if exact else printable(path)) + b"\n")


def table_lines(columns: Sequence[str], rows: Iterator[Sequence[Any]]) -> Iterator[str]:
    def cells(row: Sequence[Any]) -> list[str]:
        return [printable(short_text(value)) for value in row]

    first = [columns, *itertools.islice(rows, _MEASURED_ROWS)]
    shown = [*map(cells, first)]
    layout = [
        f"{'>' if any(map(_is_number, values)) else '<'}{max(map(len, texts))}"
        for values, texts in zip(zip(*first, strict=True), zip(*shown, strict=True), strict=True)
    ]
    for line in itertools.chain(shown, map(cells, rows)):
        yield "  ".join(map(format, line, layout)).rstrip()


def _is_number(value: Any) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool)
