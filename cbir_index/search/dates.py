"""The order of images by date."""

import numpy as np

from cbir_index.arrays import Floats, Ints
from cbir_index.store.index.snapshot import Snapshot

_SECONDS_A_YEAR = 365.2425 * 86400


def date_scores(snapshot: Snapshot, rows: Ints | slice = slice(None)) -> Floats:
    """The year of capture. Undated files follow, below 0, by their last change."""
    taken = snapshot.all_facts["taken_at"][rows]
    changed = snapshot.field("modified_ns")[rows] / 1e9 / _SECONDS_A_YEAR - 1000
    return np.where(np.isnat(taken), changed, 1970 + taken.astype(np.int64) / _SECONDS_A_YEAR)
