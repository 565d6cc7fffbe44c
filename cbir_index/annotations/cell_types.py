"""The type of a CSV column, from cells as people and spreadsheets write them.

Nothing is guessed: a column that can be read in two ways stays text, and a notice says why.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import partial
from typing import Any, NamedTuple

_MISSING = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_CURRENCY = re.compile(r"\s*[$€£¥₹]\s*")
_DAY = re.compile(r"(\d{1,4})[./-](\d{1,2})[./-](\d{1,4})(?:[ T]+(\d.*))?")
_WITH_MONTH_NAMES = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))? ?([AP]M)?", re.IGNORECASE)
_FRACTION = re.compile(r"[-+$€£¥₹]?\d+([.,])(?:\d\d?|\d{4,})(?: ?[$€£¥₹])?")
_MOST_DIGITS = 18  # A longer whole number is a code.


class TypedCells(NamedTuple):
    type: str  # DuckDB's
    values: list[Any]
    doubt: tuple[int, str] | None = None  # the cell that kept the column text, and why


def parse_boolean(cell: str) -> bool:
    if cell.lower() not in _TRUTHS:
        raise ValueError(cell)
    return _TRUTHS[cell.lower()]


def parse_number(cell: str, point: str = ".") -> int | float:
    """The number in a cell. A leading zero marks a code, such as 007, and so is no number.

    >>> parse_number("$1,234.50"), parse_number("1.234,5 €", ","), parse_number("-3")
    (1234.5, 1234.5, -3)
    """
    text = _CURRENCY.sub("", unicodedata.normalize("NFKC", cell), count=1).replace("−", "-")
    text = re.sub(r"^\((.+)\)$", r"-\1", text)  # as accountants write a loss
    gap = rf"[\s'’{',' if point == '.' else '.'}]"
    whole = rf"0|[1-9]\d*|[1-9]\d?\d?(?:{gap}\d\d\d)+"
    match = re.fullmatch(rf"([-+]?)({whole})?(?:[{point}](\d+))?([eE][-+]\d\d?\d?)?", text)
    if not match or not (match[2] or match[3]):
        raise ValueError(cell)
    sign, digits, fraction, exponent = match.groups("")
    digits = re.sub(r"\D", "", digits)
    if len(digits) > _MOST_DIGITS:
        raise ValueError(cell)
    return (
        float(f"{sign}{digits}.{fraction}{exponent}")
        if fraction or exponent
        else int(sign + digits)
    )


def parse_moment(cell: str, *, day_first: bool) -> date:
    """A date, with its time if it has one. A time with a zone becomes UTC."""
    for layout in _WITH_MONTH_NAMES if re.search("[A-Za-z]{3}", cell) else ():
        with suppress(ValueError):
            return datetime.strptime(cell, layout).date()
    if not (match := _DAY.fullmatch(cell)) or 4 not in (len(match[1]), len(match[3])):
        raise ValueError(cell)
    first, second, third = map(int, match.groups()[:3])
    if len(match[1]) == 4:
        day = date(first, second, third)
    else:
        day = date(third, second, first) if day_first else date(third, first, second)
    if not match[4]:
        return day
    time = match[4]
    if clock := _CLOCK.fullmatch(time):
        hour = int(clock[1]) % 12 + 12 * (clock[4].upper() == "PM") if clock[4] else int(clock[1])
        time = f"{hour:02}:{clock[2]}:{clock[3] or '00'}"
    full = datetime.fromisoformat(f"{day}T{time}")
    return full.astimezone(UTC).replace(tzinfo=None) if full.tzinfo else full


_Reader = Callable[[str], Any]
_NUMBERS: list[_Reader] = [parse_number, partial(parse_number, point=",")]
_DATES: list[_Reader] = [partial(parse_moment, day_first=each) for each in (True, False)]


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The decimal mark of a file's clear fractions; else a point, unless it may be a comma."""
    marks = {match[1] for match in map(_FRACTION.fullmatch, cells) if match}
    if not marks and separator != ";":
        return "."
    return marks.pop() if len(marks) == 1 else None


def typed(cells: Sequence[str], mark: str | None) -> TypedCells:
    """A column's type and values. The decimal `mark` tells what 1,234 and 1.234 are."""
    as_text = [cell or None for cell in cells]
    distinct = dict.fromkeys(cell for cell in cells if cell.lower() not in _MISSING)
    if len({sign.strip() for cell in distinct for sign in _CURRENCY.findall(cell)}) > 1:
        return TypedCells("VARCHAR", as_text)
    for readers, kind in (
        ([parse_boolean], "true or false"),
        (_NUMBERS, "a number"),
        (_DATES, "a date"),
    ):
        readings = [_read(reader, list(distinct)) for reader in readers]
        whole = [each for each in readings if distinct and len(each) == len(distinct)]
        if whole:
            unclear = next((cell for cell in distinct if whole[0][cell] != whole[-1][cell]), None)
            if unclear is None or (readers is _NUMBERS and mark):
                return _as_column([whole[-(mark == ",")].get(cell) for cell in cells])
            fix = "write dates as 2024-01-31" if readers is _DATES else "write 1234 or 1.2340"
            return TypedCells(
                "VARCHAR", as_text, (cells.index(unclear), f"has two readings; {fix}")
            )
        most = max(readings, key=len)
        if len(most) > len(distinct) / 2:
            odd = next(cell for cell in distinct if cell not in most)
            is_code = odd.isdecimal()
            doubt = None if is_code else (cells.index(odd), f"is not {kind}, as the others are")
            return TypedCells("VARCHAR", as_text, doubt)
    return TypedCells("VARCHAR", as_text)


def _read(reader: _Reader, cells: list[str]) -> dict[str, Any]:
    values = {}
    for place, cell in enumerate(cells):
        try:
            values[cell] = reader(cell)
        except ValueError:
            if place > 100 and not values:  # plain text
                break
    return values


def _as_column(values: list[Any]) -> TypedCells:
    kinds = {type(value) for value in values}
    if datetime in kinds or date in kinds:
        kind = "TIMESTAMP" if datetime in kinds else "DATE"
        return TypedCells(kind, [value and value.isoformat() for value in values])
    if float in kinds:
        return TypedCells("DOUBLE", [None if value is None else float(value) for value in values])
    return TypedCells("BOOLEAN" if bool in kinds else "BIGINT", values)
