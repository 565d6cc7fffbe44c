"""Did feedback help? Past searches run again, without feedback and with only what preceded each."""

from typing import Any, NamedTuple

import numpy as np

from cbir_index.arrays import Array, Floats, Ints
from cbir_index.errors import NotFoundError
from cbir_index.formulas.retrieval import RESULTS_PER_SEARCH, selection_rate
from cbir_index.search.methods import available_methods, rank
from cbir_index.search.paper import ShapeRule
from cbir_index.search.query import load_query
from cbir_index.search.scope import Scope
from cbir_index.spaces.spaces import CLASSIC, LEARNED
from cbir_index.store.catalog import Connection
from cbir_index.store.fold import KEY_SQL
from cbir_index.store.members import MEMBER, Members, from_columns, selection_counts, selections
from cbir_index.store.store import Store

_DATED = np.dtype([*MEMBER.descr, ("at", "M8[us]")])
_LEAST_FOR_A_VERDICT = 10


class History(NamedTuple):
    searches: list[tuple[str, str, Any]]  # id, method and time of those to replay
    marks: Members
    shown: Members  # the impressions that `paper` needs for T


def load_history(connection: Connection, count: int) -> History:
    """The latest searches with a selection, by a method that learns, and all dated feedback."""
    searches = connection.execute(
        """
        SELECT search_id, method, searched_at
        FROM searches SEMI JOIN (FROM judgments WHERE relevant) USING (search_id)
        WHERE method IN ?::VARCHAR[] ORDER BY searched_at DESC LIMIT ?
        """,
        [["paper", CLASSIC, LEARNED], count],
    ).fetchall()
    marks = f"""
        SELECT search_id, {KEY_SQL} AS key, image_id, if(relevant, 1, -1) AS weight,
            judged_at AS "at"
        FROM judgments
        UNION ALL
        SELECT search_id, content_key, 0, weight, searched_at
        FROM query_profiles JOIN searches USING (search_id)"""
    shown = f"""
        SELECT DISTINCT search_id, {KEY_SQL} AS key, searched_at AS "at"
        FROM impressions JOIN searches USING (search_id)
        WHERE {any(method == "paper" for _, method, _ in searches)}"""
    return History(searches, _members(connection, marks), _members(connection, shown))


def _members(connection: Connection, query: str) -> Members:
    columns = connection.execute(
        f"SELECT search_id::BIGINT AS search, * EXCLUDE (search_id) FROM ({query}) ORDER BY search"
    ).fetchnumpy()
    return from_columns(columns, _DATED)


class _Before:
    """Feedback as it stood just before a search."""

    def __init__(self, history: History, search_id: str, time: Any) -> None:
        self._history, self._search, self._time = history, int(search_id), np.datetime64(time)

    def judged_searches(self) -> Ints:
        judged = self._history.marks.searches
        return judged[judged < self._search]

    def of_searches(self, searches: Ints) -> Array:
        return self._earlier(self._history.marks.of_searches(searches))

    def of_keys(self, keys: Ints, latest: int | None = None) -> Array:
        return self._earlier(self._history.marks.of_keys(keys, None))

    def selection_rates(self, entries: Array) -> Floats:
        keys, places = np.unique(entries["key"], return_inverse=True)
        shown = self._earlier(self._history.shown.of_keys(keys, None))
        retrieved = np.bincount(np.searchsorted(keys, shown["key"]), minlength=len(keys))
        return selection_rate(selection_counts(self.of_keys(keys), keys), retrieved)[places]

    def _earlier(self, members: Array) -> Array:
        return members[(members["at"] < self._time) & (members["search"] < self._search)]


def replay(store: Store, history: History) -> list[dict[str, Any]]:
    """For each method, the mean reciprocal rank of the selected hits, without and with feedback."""
    snapshot = store.snapshot()
    outcomes: dict[str, list[list[float]]] = {}
    for search_id, method, time in history.searches:
        try:
            event = store.journal.search(search_id)[1]
            query = load_query(snapshot, event["images"], learned=method == LEARNED)
            if not query.images or method not in available_methods(snapshot):
                continue
            marks = history.marks.of_searches(np.array([int(search_id)]))
            selected = selections(marks)["key"]
            pair = []
            for feedback in (None, _Before(history, search_id, time)):
                scope = Scope(
                    snapshot, RESULTS_PER_SEARCH, None, query.own_rows(snapshot), False, feedback
                )
                rows = rank(scope, query, method, ShapeRule(*event["rule"]))[0].rows
                ranks = np.flatnonzero(np.isin(snapshot.entries(rows)["key"], selected)) + 1
                pair.append(float(np.sum(1 / ranks)) / len(selected))
        except NotFoundError:  # Its query has left the collection.
            continue
        outcomes.setdefault(method, []).append(pair)
    return [_summary(method, np.array(pairs)) for method, pairs in sorted(outcomes.items())]


def _summary(method: str, pairs: Floats) -> dict[str, Any]:
    gains = pairs[:, 1] - pairs[:, 0]
    if len(gains) < _LEAST_FOR_A_VERDICT:
        verdict = "too few searches to tell"
    elif abs(gains.mean()) <= 2 * gains.std(ddof=1) / len(gains) ** 0.5:
        verdict = "no clear difference"
    else:
        verdict = "feedback helped" if gains.mean() > 0 else "feedback hurt"
    without, with_feedback = pairs.mean(axis=0).tolist()
    return {
        "method": method,
        "searches": len(gains),
        "without_feedback": without,
        "with_feedback": with_feedback,
        "better": int(np.sum(gains > 0)),
        "worse": int(np.sum(gains < 0)),
        "verdict": verdict,
    }
