"""Dates as people spell them, for the search box and for `after=` and `before=`.

The libraries for this give one instant and not a period, guess where a date is ambiguous, or take
longer to load than a search does.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import NamedTuple, TypeAlias

import numpy as np

from cbir_index.arrays import Array, Mask

Span: TypeAlias = tuple[np.datetime64, np.datetime64]  # its first and last year, month or day

_FIRST_YEAR = 1826  # of the first photograph
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {x: n for n, name in enumerate(_NAMES.split()) for x in (name, name[:3])} | {"sept": 8}
# The first of each season's three months, counted from 0, in the north.
_SEASONS = {"spring": 2, "summer": 5, "autumn": 8, "fall": 8, "winter": 11}
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "ten": 10}
_PIECES = {
    "YEAR": r"((?:18|19|20)\d\d)",
    "DAY": r"(\d\d?)(?:st|nd|rd|th|\.)?",
    "MONTH": rf"({'|'.join(_MONTHS)})\.?",
    "PART": rf"({'|'.join([*_MONTHS, *_SEASONS])})\.?",
    "COUNT": rf"(\d{{1,3}}|{'|'.join(_COUNTS)})",
    "UNIT": "(day|week|month|year)s?",
}
_BETWEEN = re.compile(r"(?:from |between )?(.+?)(?: (?:to|until|and|-) | ?– ?|-(?=\d{4}$))(.+)")
_OPEN = re.compile("(before|after|since|until) (.+)")


class Period(NamedTuple):
    """One span of time or several, in their order. `name` spells it as ISO 8601 does."""

    name: str
    spans: list[Span]
    is_ambiguous: bool = False  # whether each span is another way to read it

    def holds(self, times: Array) -> Mask:
        bounds = [x.astype("M8[s]") for first, last in self.spans for x in (first, last + 1)]
        if bounds != sorted(bounds):
            return np.zeros(len(times), bool)
        return np.searchsorted(np.array(bounds), times, "right") % 2 == 1


def period(text: str, today: date) -> Period | None:
    """The period that a date names, if it is one.

    >>> [period(x, date(2024, 7, 1)).name for x in ("March 2021", "last summer", "yesterday")]
    ['2021-03', '2023-06/2023-08', '2024-06-30']
    """
    plain = " ".join(text.lower().replace(",", " ").split())
    for pattern, read in _SPELLINGS:
        if found := re.fullmatch(pattern, plain):
            with suppress(ValueError):
                return read(np.datetime64(today), *found.groups())
    return None


def period_or_range(text: str, today: date) -> Period | None:
    """As `period`, and also "2019 to 2021", "since May 2020" and the like."""
    if whole := period(text, today):
        return whole

    def span(text: str) -> Span | None:
        found = period(text, today)
        return found.spans[0] if found and len(found.spans) == 1 else None

    if (found := _OPEN.fullmatch(text.lower())) and (ends := span(found[2])):
        earliest, latest = np.datetime64("0001"), np.datetime64("9999")
        first = {"after": ends[1] + 1, "since": ends[0]}.get(found[1])
        last = {"before": ends[0] - 1, "until": ends[1]}.get(found[1])
        if first is None:
            return Period(f"../{last}", [(earliest, latest if last is None else last)])
        return Period(f"{first}/..", [(first, latest)])
    if (found := _BETWEEN.fullmatch(text.lower())) and (end := span(found[2])):
        start = span(found[1]) or span(f"{found[1]} {str(end[0])[:4]}")  # "May to July 2020"
        return start and _from_to(start[0], end[1])
    return None


def _from_to(first: np.datetime64, last: np.datetime64 | None = None) -> Period:
    last = first if last is None else last
    return Period(str(first) if str(first) == str(last) else f"{first}/{last}", [(first, last)])


def _year(today: np.datetime64) -> int:
    return int(str(today)[:4])


def _date(today: np.datetime64, year: str, month: str = "", day: str = "") -> Period:
    if not month and not _FIRST_YEAR <= int(year) <= _year(today) + 1:
        raise ValueError
    month = str(_MONTHS[month] + 1) if month in _MONTHS else month
    return _from_to(np.datetime64("-".join(x.zfill(2) for x in (year, month, day) if x)))


def _day_or_month_first(today: np.datetime64, one: str, mark: str, two: str, year: str) -> Period:
    """Only with dots is the order the same everywhere."""
    if len(year) == 2:
        year = str(_year(today) - (_year(today) - int(year)) % 100)
    days = set()
    for month, day in [(two, one)] if mark == "." else [(two, one), (one, two)]:
        with suppress(ValueError):
            days.add(_date(today, year, month, day).spans[0][0])
    if not days:
        raise ValueError
    ordered = sorted(days)
    return Period(" or ".join(map(str, ordered)), [(x, x) for x in ordered], len(days) > 1)


def _part_of_year(_: np.datetime64, part: str, year: str | int) -> Period:
    first = np.datetime64(f"{year}-01") + (_MONTHS | _SEASONS)[part]
    return _from_to(first, first + 2 * (part in _SEASONS))


def _every_year(today: np.datetime64, part: str, day: str = "") -> Period:
    spans: list[Span] = []
    for year in map(str, range(_FIRST_YEAR, _year(today) + 1)):
        with suppress(ValueError):
            spans += (
                _date(today, year, part, day) if day else _part_of_year(today, part, year)
            ).spans
    if not spans:
        raise ValueError
    return Period("/".join(dict.fromkeys(f"-{str(each)[4:]}" for each in spans[-1])), spans)


def _latest(today: np.datetime64, which: str, part: str) -> Period:
    """The "last" is over, and "this" has begun."""
    spans = _every_year(today, part).spans
    return _from_to(*[x for x in spans if (x[1] + 1 if which == "last" else x[0]) <= today][-1])


def _number(count: str) -> int:
    return int(count) if count.isdigit() else _COUNTS[count]


def _ago(today: np.datetime64, count: str, unit: str) -> Period:
    """The whole day, week, month or year. A week begins on Monday."""
    if unit.startswith("week"):
        monday = today - date.fromisoformat(str(today)).weekday() - 7 * _number(count)
        return _from_to(monday + 5 * (unit == "weekend"), monday + 6)
    return _from_to(today.astype(f"M8[{unit[0].upper()}]") - _number(count))


def _past(today: np.datetime64, count: str | None, unit: str) -> Period:
    days = {"day": 1, "week": 7, "month": 30.44, "year": 365.25}[unit]
    return _from_to(today - round(_number(count or "1") * days), today)


def _decade(_: np.datetime64, year: str) -> Period:
    first = np.datetime64(year if len(year) == 4 else f"19{year}")
    return _from_to(first, first + 9)


_READERS: dict[str, Callable[..., Period]] = {
    "YEAR": _date,
    r"YEAR[-/.](\d\d?)(?:[-/.](\d\d?))?": _date,
    r"(\d\d?)[-/.]YEAR": lambda today, month, year: _date(today, year, month),
    r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|(?<=/)\d\d|(?<=\d\d\.\d\d\.)\d\d)": _day_or_month_first,
    "PART (?:of )?YEAR": _part_of_year,
    "YEAR PART": lambda today, year, part: _part_of_year(today, part, year),
    "DAY (?:of )?MONTH YEAR": lambda today, day, month, year: _date(today, year, month, day),
    "MONTH DAY YEAR": lambda today, month, day, year: _date(today, year, month, day),
    "DAY (?:of )?MONTH": lambda today, day, month: _every_year(today, month, day),
    "MONTH DAY": _every_year,
    "PART": _every_year,
    "(last|this) PART": _latest,
    "PART (last|this) year": lambda today, part, which: _part_of_year(
        today, part, _year(today) - (which == "last")
    ),
    "(today|yesterday)": lambda today, day: _from_to(today - (day == "yesterday")),
    "(last|this) (weekend|week|month|year)": lambda today, which, unit: _ago(
        today, "1" if which == "last" else "0", unit
    ),
    "COUNT UNIT ago": _ago,
    "(?:last|past)(?: COUNT)? UNIT": _past,
    r"((?:18|19|20)\d0|[3-9]0)['’]?s": _decade,
}
_SPELLINGS = [
    (re.sub("[A-Z]{3,}", lambda piece: _PIECES[piece[0]], pattern), read)
    for pattern, read in _READERS.items()
]
