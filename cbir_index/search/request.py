"""A search's options, checked once."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

from cbir_index.errors import UsageError
from cbir_index.limits import MAX_K
from cbir_index.records import Box
from cbir_index.search.filters import Filters
from cbir_index.search.paper import SHAPE_READINGS
from cbir_index.search.query import QuerySource
from cbir_index.search.stage import ShapeRule
from cbir_index.search.terms import Wording
from cbir_index.store.log import LoggedSearch


class Request(NamedTuple):
    """None leaves an option to the search that is refined, or else to its default."""

    images: Sequence[QuerySource] = ()
    wording: Wording = Wording()
    box: Box | None = None
    vector: Any = None
    k: int = 20
    method: str | None = None
    shape: str | None = None
    min_shape: float | None = None
    filters: Filters = Filters()
    exhaustive: bool = False
    copies: bool = False
    refine: str | int | None = None
    feedback: bool = True
    record: bool = True

    def continuing(self, earlier: LoggedSearch, methods: Sequence[str]) -> "Request":
        reading, minimum = earlier.details.get("rule", ShapeRule())
        return self._replace(
            method=self.method or (earlier.method if earlier.method in methods else None),
            shape=self.shape or reading,
            min_shape=minimum if self.min_shape is None else self.min_shape,
            filters=Filters(**earlier.filters | self.filters.given()),
        )

    def check_batch(self) -> None:
        """Each of the images is to be a query, so the options must suit one."""
        if self.refine is not None or self.vector is not None:
            raise UsageError("--each takes its queries as images; leave out --refine or the vector")
        self._replace(images=[b""]).check()

    def check(self) -> None:
        check_k(self.k)
        shape_rule(self.shape, self.min_shape)
        self.wording.check()
        asks = bool(self.images or self.wording) + (self.vector is not None)
        if self.refine is not None and asks:
            raise UsageError("a refined search reuses its query; give no image or words with it")
        if asks > 1:
            raise UsageError("search for images or words, or for a vector, not both")
        if self.refine is None and not asks and not self.filters.given():
            raise UsageError(
                "give an image or words to search for, a filter such as --has, or --refine"
            )
        if (self.box is not None or self.copies) and len(self.images) != 1:
            raise UsageError("--box and --copies need exactly one query image")
        if self.copies and self.wording:
            raise UsageError("--copies looks for one image, and takes no words or sketch")
        if self.copies and self.method:
            raise UsageError("--copies verifies geometrically and takes no --method")
        if (least := self.filters.min_similarity) is not None and not -1 <= least <= 1:
            raise UsageError(f"the least similarity must be from -1 to 1, not {least}")


def check_k(k: int) -> int:
    if not isinstance(k, Integral) or not 1 <= k <= MAX_K:
        raise UsageError(f"k must be from 1 to {MAX_K:,}, not {k!r}")
    return int(k)


def shape_rule(reading: str | None, minimum: float | None) -> ShapeRule:
    usual = ShapeRule()
    rule = ShapeRule(reading or usual.reading, usual.minimum if minimum is None else float(minimum))
    if rule.reading not in SHAPE_READINGS:
        raise UsageError(f"unknown shape reading {reading!r}; choose {' or '.join(SHAPE_READINGS)}")
    if not 0 <= rule.minimum <= 1:
        raise UsageError(f"the least shape agreement must be from 0 to 1, not {minimum}")
    return rule
