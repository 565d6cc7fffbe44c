"""What many clicks teach together: which differences between images do not matter.

Images selected for one query differ in ways that the user did not care about, so those directions
are shrunk. This favours no image over another, unlike the paper's sort by ρ.
"""

from weakref import WeakKeyDictionary

import numpy as np

from cbir_index.arrays import Floats, Ints
from cbir_index.search.evidence import found_right
from cbir_index.search.scope import FeedbackView
from cbir_index.store.snapshot import Snapshot

_STEP = 50  # Judged searches count in whole steps, so that the metric is seldom fitted again.
_LATEST = 1500
_PRIOR = 500  # the number of selections that weigh as much as the unchanged metric

_fitted: WeakKeyDictionary[Snapshot, dict[str, tuple[object, Floats]]] = WeakKeyDictionary()


def click_metric(snapshot: Snapshot, space: str, feedback: FeedbackView) -> Floats | None:
    """A matrix to multiply vectors by; None while there are too few clicks, or images."""
    judged = feedback.judged_searches()
    count = len(judged) // _STEP * _STEP
    if not count or not (snapshot.spaces and snapshot.spaces.classic.matrix.size):
        return None
    version, cache = (count, judged[count - 1]), _fitted.setdefault(snapshot, {})
    if space not in cache or cache[space][0] != version:
        cache[space] = version, _fit(snapshot, space, feedback, judged[:count][-_LATEST:])
    return cache[space][1]


def _fit(snapshot: Snapshot, space: str, feedback: FeedbackView, searches: Ints) -> Floats:
    members = feedback.of_searches(searches)
    members = members.compress(found_right(members))
    members = members.take(np.lexsort((members["key"], members["search"])))
    keys, places = np.unique(members["key"], return_inverse=True)
    row_of_key = np.full(len(keys), -1)
    owners, rows = snapshot.find(keys)
    row_of_key[owners] = rows
    rows = row_of_key[places]
    vectors, groups = snapshot.take(space, rows[rows >= 0]), members["search"][rows >= 0]
    differences, together = np.diff(vectors, axis=0), np.diff(groups) == 0
    differences[~together] = 0
    scatter = differences.T @ differences
    variances, directions = np.linalg.eigh(scatter / max(scatter.diagonal().mean(), 1e-9))
    prior = 0.05 + _PRIOR / max(together.sum(), 1)
    return (directions / np.sqrt(variances.clip(min=0) / prior + 1)).astype(np.float32)
