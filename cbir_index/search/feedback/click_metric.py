"""What many clicks teach together: which differences between images do not matter.

Images selected for one query differ in ways that the user did not care about, so those directions
are shrunk. This favours no image over another, unlike the paper's sort by ρ.
"""

from weakref import WeakKeyDictionary

import numpy as np

from cbir_index.arrays import Floats, Ints
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.state.feedback import Feedback

_STEP = 50  # Judged searches count in whole steps, so that the metric is seldom fitted again.
_LATEST = 1500
_PRIOR = 500  # the number of selections that weigh as much as the unchanged metric
_MOST_DIMENSIONS = 512  # Longer vectors are those of a collection too small to fit a space on.

# For each column: the marks' version, the searches that count, and the metric.
_fitted: WeakKeyDictionary[Snapshot, dict[str, tuple[object, bytes, Floats | None]]]
_fitted = WeakKeyDictionary()


def click_metric(snapshot: Snapshot, column: str, feedback: Feedback | None) -> Floats | None:
    """A matrix to multiply vectors by; None while there are too few clicks, or images."""
    if not (feedback and feedback.version):
        return None
    cache = _fitted.setdefault(snapshot, {})
    version, counted, metric = cache.get(column, (None, b"", None))
    if version != feedback.version:
        searches = feedback.judged_searches(step=_STEP, latest=_LATEST)
        if searches.tobytes() != counted:
            metric = _fit(snapshot, column, feedback, searches) if len(searches) else None
        cache[column] = feedback.version, searches.tobytes(), metric
    return metric


def _fit(snapshot: Snapshot, column: str, feedback: Feedback, searches: Ints) -> Floats | None:
    if snapshot.take(column, searches[:0]).shape[1] > _MOST_DIMENSIONS:
        return None
    members = feedback.of_searches(searches, least_weight=1)  # selected hits, and the queries
    members = members.take(np.lexsort((members["key"], members["search"])))
    keys, places = np.unique(members["key"], return_inverse=True)
    row_of_key = np.full(len(keys), -1)
    owners, rows = snapshot.find_in(column, keys)
    row_of_key[owners] = rows
    rows = row_of_key[places]
    vectors, groups = snapshot.take(column, rows[rows >= 0]), members["search"][rows >= 0]
    differences, together = np.diff(vectors, axis=0), np.diff(groups) == 0
    differences[~together] = 0
    scatter = differences.T @ differences
    variances, directions = np.linalg.eigh(scatter / max(scatter.diagonal().mean(), 1e-9))
    prior = 0.05 + _PRIOR / max(together.sum(), 1)
    return (directions / np.sqrt(variances.clip(min=0) / prior + 1)).astype(np.float32)
