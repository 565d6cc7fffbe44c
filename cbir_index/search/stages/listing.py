"""The methods for a search that has filters and nothing to search for."""

import numpy as np

from cbir_index.arrays import Floats
from cbir_index.search.scope import Ranking
from cbir_index.search.stage import Method, Search

MEANING, NEWEST = "meaning", "newest"
_SECONDS_A_YEAR = 365.2425 * 86400


def by_labels(scores: Floats) -> Method:
    return Method(MEANING, "", [lambda search, _: _best(search, scores)])


def _newest(search: Search, _: Ranking) -> Ranking:
    """A score is the year of capture. Undated files follow, below 0, by their last change."""
    taken = search.snapshot.all_facts["taken_at"]
    changed = search.snapshot.field("modified_ns") / 1e9 / _SECONDS_A_YEAR - 1000
    dated = 1970 + taken.astype(np.int64) / _SECONDS_A_YEAR
    return _best(search, np.where(np.isnat(taken), changed, dated))


BY_DATE = Method(NEWEST, "", [_newest])


def _best(search: Search, scores: Floats) -> Ranking:
    rows = np.flatnonzero(search.snapshot.live)
    rows = rows[search.admits(rows)]
    if len(rows) <= search.k:
        return Ranking(rows, scores[rows])
    rows = rows[scores[rows] >= np.partition(scores[rows], -search.k)[-search.k]]
    return Ranking(rows, scores[rows], depth=search.k)
