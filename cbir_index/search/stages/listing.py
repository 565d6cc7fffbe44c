"""The methods for a search that has filters and nothing to search for."""

import numpy as np

from cbir_index.arrays import Floats
from cbir_index.search.dates import date_scores
from cbir_index.search.request import Request
from cbir_index.search.scope import Ranking
from cbir_index.search.stage import Method, Search
from cbir_index.search.stages.diversity import cover

MEANING, NEWEST, COVER = "meaning", "newest", "cover"


def by_labels(scores: Floats) -> Method:
    return Method(MEANING, "", [lambda search, _: _best(search, scores)])


BY_DATE = Method(NEWEST, "", [lambda search, _: _best(search, date_scores(search.snapshot))])
COVERING = Method(COVER, "", [cover])


def listing(request: Request, label_scores: Floats | None) -> Method:
    """The method that orders what passes the filters."""
    if request["diverse"]:
        return COVERING
    return BY_DATE if label_scores is None or request["sort"] else by_labels(label_scores)


def _best(search: Search, scores: Floats) -> Ranking:
    rows = np.flatnonzero(search.snapshot.live)
    rows = rows[search.admits(rows)]
    if len(rows) <= search.k:
        return Ranking(rows, scores[rows])
    rows = rows[scores[rows] >= np.partition(scores[rows], -search.k)[-search.k]]
    return Ranking(rows, scores[rows], depth=search.k)
