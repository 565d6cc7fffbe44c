"""The stages of `paper`, `color` and `shape`. FAISS proposes candidates; exact formulas decide."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from cbir_index.arrays import Floats, Ints
from cbir_index.extractors.paper import CODES, COLOR, COUNTS, EDGES
from cbir_index.formulas import retrieval
from cbir_index.search.query import Query
from cbir_index.search.scope import Ranking
from cbir_index.search.stage import Search, Stage, through


def color_distances(search: Search, rows: Ints) -> Floats:
    """Eq. 8, to the closest of the query's images."""
    return np.min(_measured(search, COLOR, rows, retrieval.color_distance), axis=0)


def shape_agreements(search: Search, rows: Ints) -> Floats:
    """Eq. 7, with the closest of the query's images."""
    if search.request["shape"] == "aligned":
        return np.max(_measured(search, EDGES, rows, retrieval.aligned_agreement), axis=0)
    return np.max(_measured(search, COUNTS, rows, retrieval.matched_agreement), axis=0)


def shape_gate(search: Search, ranking: Ranking) -> Ranking:
    least = search.request["min_shape"]
    agreements = shape_agreements(search, ranking.rows)
    return ranking.take(agreements >= (retrieval.MIN_SHAPE if least is None else least))


def color_sort(search: Search, ranking: Ranking) -> Ranking:
    return ranking.scored(1 - color_distances(search, ranking.rows) / retrieval.MAX_COLOR_DISTANCE)


def shape_sort(search: Search, ranking: Ranking) -> Ranking:
    return ranking.scored(shape_agreements(search, ranking.rows))


def selection_sort(search: Search, ranking: Ranking) -> Ranking:
    """§3.4's stable sort by ρ. Color scores lie from 0 to 1, so whole steps for ρ rule them."""
    if search.feedback is None:
        return ranking
    rates = search.feedback.selection_rates(search.snapshot.entries(ranking.rows)["key"])
    steps = np.unique(np.r_[0, rates], return_inverse=True)[1][1:]
    # Short of a whole step, so that a perfect color match does not tie with the step above.
    return ranking.scored(ranking.scores + steps * (1 + 1e-9))


def color_candidates(*stages: Stage, at_least: int = 1) -> Stage:
    """The first k, or `at_least`, that these stages make of the images nearest in color."""

    def stage(search: Search, _: Ranking) -> Ranking:
        search = replace(search, k=max(search.k, at_least))
        return _closest_to_any(search, COLOR, 2 * search.k + 50, stages)

    return stage


def shape_candidates(*stages: Stage) -> Stage:
    def stage(search: Search, _: Ranking) -> Ranking:
        space = EDGES if search.request["shape"] == "aligned" else CODES
        # Bits only approximate cells, so the shortlist is generous.
        return _closest_to_any(search, space, 16 * max(search.k, 100), stages)

    return stage


def _closest_to_any(search: Search, space: str, count: int, stages: tuple[Stage, ...]) -> Ranking:
    singles = (replace(search, query=Query([image])) for image in search.query.images)
    found = [_widening(each, space, count, stages) for each in singles]
    rows, scores = zip(*((each.rows, each.scores) for each in found), strict=True)
    joined = Ranking(np.concatenate(rows), np.concatenate(scores))
    best = joined.best_first(search.snapshot).take(slice(search.k)) if found[1:] else joined
    return best._replace(depth=search.k * (len(best.rows) == search.k))


def _widening(search: Search, space: str, count: int, stages: tuple[Stage, ...]) -> Ranking:
    """The best k, from a shortlist that grows until they lie well inside it or nothing is left."""
    snapshot, k = search.snapshot, search.k
    while True:
        rows, complete = search.candidates(space, search.query.vectors(snapshot, space)[0], count)
        ranking = through(stages, search, Ranking(rows, np.zeros(len(rows)))).best_first(snapshot)
        # A tie that runs to the shortlist's end may go on past it.
        inside = len(ranking.rows) > k + k // 4 and ranking.scores[k - 1] > ranking.scores[-1]
        if complete or inside:
            return ranking.take(slice(k))
        count *= 4


def _measured(
    search: Search, column: str, rows: Ints, formula: Callable[..., Floats]
) -> list[Floats]:
    own = search.query.vectors(search.snapshot, column)
    return [search.measure(column, rows, partial(formula, each)) for each in own]
