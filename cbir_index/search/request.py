"""A search's options, checked once, and the journal's record of the search."""

import time
from numbers import Integral
from typing import NamedTuple

from cbir_index.errors import UsageError
from cbir_index.limits import MAX_K
from cbir_index.search.evidence import Profile
from cbir_index.search.methods import METHODS, check_method
from cbir_index.search.paper import SHAPE_READINGS, ShapeRule
from cbir_index.search.query import Query, save_query
from cbir_index.search.scope import Ranking
from cbir_index.store.journal import SEARCH, Event
from cbir_index.store.snapshot import Snapshot


class Filters(NamedTuple):
    under: list[str]
    where: str | None
    has: list[str]


class Request(NamedTuple):
    k: int
    method: str | None
    rule: ShapeRule
    filters: Filters
    refines: str | None

    def continuing(self, search_id: str, earlier: Event) -> "Request":
        """A refined search keeps whatever of the earlier one it does not set itself."""
        ours, theirs = self.filters, Filters(*earlier["filters"])
        return self._replace(
            method=self.method or (earlier["method"] if earlier["method"] in METHODS else None),
            rule=ShapeRule(*earlier["rule"]) if self.rule == ShapeRule() else self.rule,
            filters=Filters(
                ours.under or theirs.under, ours.where or theirs.where, ours.has or theirs.has
            ),
            refines=search_id,
        )

    def check(self, images: int, *, boxed: bool, copies: bool) -> None:
        if self.refines is not None and images:
            raise UsageError("a refined search reuses its query; give no image with it")
        if self.refines is None and not images and not self.filters.has:
            raise UsageError("give an image to search for, a label with --has, or --refine")
        if (boxed or copies) and images != 1:
            raise UsageError("--box and --copies need exactly one query image")
        if self.method:
            check_method(self.method)
        if copies and self.method:
            raise UsageError("--copies verifies geometrically and takes no --method")


def check_k(k: int) -> int:
    if not isinstance(k, Integral) or not 1 <= k <= MAX_K:
        raise UsageError(f"k must be from 1 to {MAX_K:,}, not {k!r}")
    return int(k)


def shape_rule(reading: str, minimum: float) -> ShapeRule:
    if reading not in SHAPE_READINGS:
        raise UsageError(f"unknown shape reading {reading!r}; choose {' or '.join(SHAPE_READINGS)}")
    if not 0 <= minimum <= 1:
        raise UsageError(f"the least shape agreement must be from 0 to 1, not {minimum}")
    return ShapeRule(reading, float(minimum))


def search_event(
    request: Request,
    query: Query,
    ranking: Ranking,
    profile: Profile,
    *,
    snapshot: Snapshot,
    source: str,
    seconds: float,
) -> Event:
    names = [image.path or "<image>" for image in query.images]
    entries = snapshot.entries(ranking.rows)
    return {
        "type": SEARCH,
        "source": source,  # second, where the journal looks for `last`
        "at": time.time(),
        "latency_ms": round(1000 * seconds, 3),
        **request._asdict(),
        "query": " + ".join(names + [f"has:{each}" for each in request.filters.has]),
        "query_hash": query.content_hash,
        "images": save_query(query),
        "profile": profile,
        "ids": entries["image_id"].tolist(),
        "hashes": entries["hash"].astype(str).tolist(),
        "scores": ranking.scores.tolist(),
    }
