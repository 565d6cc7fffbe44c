"""Did feedback help? Past searches run again, without feedback and with only what preceded each."""

from contextlib import suppress
from typing import Any

import numpy as np

from cbir_index.errors import NotFoundError, SqlError
from cbir_index.formulas.retrieval import RESULTS_PER_SEARCH
from cbir_index.search.service import Searching
from cbir_index.store.state.log import LoggedSearch
from cbir_index.store.store import Store

LEAST_QUERIES = 10  # different ones, for a verdict
_NOT_LEARNING = ("color", "shape")


def replay(store: Store, searching: Searching, count: int) -> list[dict[str, Any]]:
    """For each method, the mean reciprocal rank of the selected hits, without and with feedback.

    A visit counts once, by its last search with a selection.
    """
    snapshot = store.snapshot()
    methods = [each for each in searching.methods.available(snapshot) if each not in _NOT_LEARNING]
    latest = store.log.where(
        f"""search_id IN (
            SELECT max(search_id) FROM members JOIN searches USING (search_id)
            WHERE image_id AND weight > 0 AND method IN ({", ".join("?" * len(methods))})
            GROUP BY members.visit
        ) ORDER BY search_id DESC LIMIT ?""",
        *methods,
        count,
    )

    def reciprocal_ranks(search: LoggedSearch) -> list[float]:
        members = store.feedback().of_searches(np.array([search.search_id]), least_weight=1)
        selected = members["key"][members["image_id"] > 0]
        rankings = searching.again(snapshot, search, RESULTS_PER_SEARCH)
        found = (np.isin(snapshot.entries(each.rows)["key"], selected) for each in rankings)
        return [float(np.sum(1 / (np.flatnonzero(each) + 1))) / len(selected) for each in found]

    outcomes: dict[str, list[tuple[str, list[float]]]] = {}
    for search in latest:
        # Its query, or a label or column that it filtered by, may have left the collection.
        with suppress(NotFoundError, SqlError):
            pair = reciprocal_ranks(search)
            outcomes.setdefault(search.method, []).append((search.query_hash, pair))
    return [_summary(method, own) for method, own in sorted(outcomes.items())]


def _summary(method: str, outcomes: list[tuple[str, list[float]]]) -> dict[str, Any]:
    queries, pairs = map(np.array, zip(*outcomes, strict=True))
    gains = pairs[:, 1] - pairs[:, 0]
    # Repeats of one query are not independent, so the test takes each query's mean.
    query = np.unique(queries, return_inverse=True)[1]
    means = np.bincount(query, gains) / np.bincount(query)
    if len(means) < LEAST_QUERIES:
        verdict = "too few searches to tell"
    elif abs(means.mean()) <= 2 * means.std(ddof=1) / len(means) ** 0.5:
        verdict = "no clear difference"
    else:
        verdict = "feedback helped" if means.mean() > 0 else "feedback hurt"
    without, with_feedback = pairs.mean(axis=0).tolist()
    return {
        "method": method,
        "searches": len(gains),
        "queries": len(means),
        "without_feedback": without,
        "with_feedback": with_feedback,
        "better": int(np.sum(gains > 0)),
        "worse": int(np.sum(gains < 0)),
        "verdict": verdict,
    }
