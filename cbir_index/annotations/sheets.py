"""A user's table, whether it was saved as CSV or as Parquet."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from cbir_index.annotations.cell_types import decimal_mark, typed
from cbir_index.errors import CbirError
from cbir_index.export import cell_text
from cbir_index.store.catalog.table_files import TypedColumn, read_csv, read_parquet

_LATEST_HEADER = 50  # rows
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


class Sheet(NamedTuple):
    """A table as it was read. That of a CSV file has a `separator`, and only text."""

    path: str
    lines: Sequence[int]  # of each row; in Parquet, its number
    columns: list[TypedColumn]
    separator: str | None
    notices: list[str]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def place_of(self, name: str) -> int | None:
        names = [each.lower() for each in self.names]
        return names.index(name.strip().lower()) if name.strip().lower() in names else None

    def texts(self, place: int) -> list[str]:
        return [cell_text(value).strip() for value in self.columns[place].values]

    def agree(self, first: int, second: int, *, without: int) -> bool:
        columns = (each for place, each in enumerate(self.columns) if place != without)
        return all(each.values[first] == each.values[second] for each in columns)

    def typed_columns(
        self, rows: list[int], *, without: int
    ) -> tuple[list[TypedColumn], list[str]]:
        """Some rows of the columns, and notices. Other rows, such as a total, have no say."""
        columns, notices = [], list(self.notices)
        if self.separator:
            every_cell = {cell for column in self.columns for cell in column.values}
            mark = decimal_mark(every_cell, self.separator)
        for place, (name, kind, cells) in enumerate(self.columns):
            values: list[Any] = [cells[row] for row in rows]
            if place == without or not (name or any(values)):
                continue
            name = name or f"column_{place + 1}"
            if self.separator:
                kind, values, doubt = typed(values, mark)
                if doubt:
                    row = rows[doubt[0]]
                    notices.append(
                        f"the column {name!r} is kept as text, since {cells[row]!r} "
                        f"in line {self.lines[row]} {doubt[1]}"
                    )
            columns.append(TypedColumn(name, kind, values))
        return columns, notices


def is_parquet(path: str) -> bool:
    return path.lower().endswith((".parquet", ".pq"))


def read_sheet(path: str, find_header: Callable[[Sequence[list[str]]], int]) -> Sheet:
    """Read a table. `find_header` picks one of the first rows of a CSV file."""
    if path.lower().endswith(_WORKBOOKS):
        raise CbirError(f"{path} is a workbook; save it as CSV UTF-8")
    sheet = _from_parquet(path) if is_parquet(path) else _from_csv(path, find_header)
    if not sheet.lines:
        raise CbirError(f"{path} has no rows below its header; add some")
    return sheet


def _from_parquet(path: str) -> Sheet:
    columns, binary = read_parquet(path)
    notices = [f"the column {name!r} holds binary data, and is left out" for name in binary]
    count = len(columns[0].values) if columns else 0
    return Sheet(path, range(1, count + 1), columns, None, notices)


def _from_csv(path: str, find_header: Callable[[Sequence[list[str]]], int]) -> Sheet:
    rows, separator = read_csv(path)
    if not rows:
        raise CbirError(f"{path} is empty; give it a header and some rows")
    start = find_header([row.cells for row in rows[:_LATEST_HEADER]])
    header = rows[start].cells
    body = [row for row in rows[start + 1 :] if row.cells != header]
    for line, cells in body:
        if any(cells[len(header) :]):
            raise CbirError(
                f"{path}, line {line}: there are more cells than the header has; "
                f"put quotes around a value that holds {separator!r}"
            )
    columns = [
        TypedColumn(
            " ".join(name.split()),
            "VARCHAR",
            [row.cells[place] if place < len(row.cells) else "" for row in body],
        )
        for place, name in enumerate(header)
    ]
    return Sheet(path, [row.line for row in body], columns, separator, [])
