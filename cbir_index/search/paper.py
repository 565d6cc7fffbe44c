"""The methods `paper`, `color` and `shape`. FAISS proposes candidates; exact formulas decide."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Ints
from cbir_index.extractors.description import CODES, COLOR, COUNTS, EDGES, Description
from cbir_index.formulas import retrieval
from cbir_index.search.scope import Ranking, Scope

SHAPE_READINGS = ("matched", "aligned")


class ShapeRule(NamedTuple):
    reading: str = "matched"
    minimum: float = retrieval.MIN_SHAPE


def color_distances(scope: Scope, query: Description, rows: Ints) -> Floats:
    return scope.measure(COLOR, rows, partial(retrieval.color_distance, query[COLOR]))


def shape_agreements(scope: Scope, query: Description, rows: Ints, rule: ShapeRule) -> Floats:
    if rule.reading == "aligned":
        return scope.measure(EDGES, rows, partial(retrieval.aligned_agreement, query[EDGES]))
    return scope.measure(COUNTS, rows, partial(retrieval.matched_agreement, query[COUNTS]))


def by_color(scope: Scope, queries: Sequence[Description], rule: ShapeRule) -> Ranking:
    return _closest_to_any(scope, [_color_order(scope, query, None) for query in queries])


def by_shape(scope: Scope, queries: Sequence[Description], rule: ShapeRule) -> Ranking:
    column = EDGES if rule.reading == "aligned" else CODES

    def order(query: Description) -> Ranking:
        def score(rows: Ints) -> Ranking:
            return Ranking(rows, shape_agreements(scope, query, rows, rule))

        # Bits only approximate cells, so the shortlist is generous.
        return _widening(scope, column, query, 16 * max(scope.k, 100), score)

    return _closest_to_any(scope, [order(query) for query in queries])


def by_paper(scope: Scope, queries: Sequence[Description], rule: ShapeRule) -> Ranking:
    """§3.4: the shape gate, the color sort, the first 100, and then the stable sort by ρ."""
    wide = scope._replace(k=max(scope.k, retrieval.RESULTS_PER_SEARCH))
    ranking = _closest_to_any(wide, [_color_order(wide, query, rule) for query in queries])
    if scope.feedback is not None:
        rates = scope.feedback.selection_rates(scope.snapshot.entries(ranking.rows))
        # Color scores lie from 0 to 1, so whole steps for ρ keep the scores in order.
        steps = np.unique(np.r_[0, rates], return_inverse=True)[1][1:]
        ranking = Ranking(ranking.rows, ranking.scores + steps)
        ranking = ranking.take(np.argsort(-rates, kind="stable"))
    return ranking.take(slice(scope.k))


def _color_order(scope: Scope, query: Description, gate: ShapeRule | None) -> Ranking:
    def score(rows: Ints) -> Ranking:
        if gate:
            rows = rows[shape_agreements(scope, query, rows, gate) >= gate.minimum]
        return Ranking(rows, 1 - color_distances(scope, query, rows) / retrieval.MAX_COLOR_DISTANCE)

    return _widening(scope, COLOR, query, 2 * scope.k + 50, score)


def _widening(
    scope: Scope, column: str, query: Description, count: int, score: Callable[[Ints], Ranking]
) -> Ranking:
    """The best k, from a shortlist that grows until they lie well inside it or nothing is left."""
    while True:
        rows, complete = scope.candidates(column, query[column], count)
        ranking = score(rows).best_first(scope.snapshot)
        # A tie that runs to the shortlist's end may go on past it.
        spare = scope.k + scope.k // 4
        if complete or (
            len(ranking.rows) > spare and ranking.scores[scope.k - 1] > ranking.scores[-1]
        ):
            return ranking.take(slice(scope.k))
        count *= 4


def _closest_to_any(scope: Scope, rankings: list[Ranking]) -> Ranking:
    if len(rankings) == 1:
        return rankings[0]
    joined = Ranking(*map(np.concatenate, zip(*rankings, strict=True))).best_first(scope.snapshot)
    return joined.take(np.sort(np.unique(joined.rows, return_index=True)[1])[: scope.k])
