"""A search's options, checked once."""

from typing import NamedTuple

from cbir_index.errors import UsageError
from cbir_index.limits import MAX_K
from cbir_index.ranking.paper import SHAPE_READINGS, ShapeRule


class Filters(NamedTuple):
    """What narrows a search. A refined search inherits these."""

    under: list[str]
    where: str | None
    has: list[str]


def check_k(k: int) -> int:
    if not 1 <= k <= MAX_K:
        raise UsageError(f"k must be from 1 to {MAX_K:,}, not {k}")
    return int(k)


def shape_rule(reading: str, minimum: float) -> ShapeRule:
    if reading not in SHAPE_READINGS:
        raise UsageError(f"unknown shape reading {reading!r}; choose {' or '.join(SHAPE_READINGS)}")
    if not 0 <= minimum <= 1:
        raise UsageError(f"the least shape agreement must be from 0 to 1, not {minimum}")
    return ShapeRule(reading, minimum)
