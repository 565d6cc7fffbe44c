"""The order of images by date."""

import numpy as np

from cbir_index.arrays import Array, Floats, Ints
from cbir_index.extractors.metadata import INFERRED
from cbir_index.store.index.snapshot import Snapshot

_SECONDS_A_YEAR = 365.2425 * 86400


def date_scores(snapshot: Snapshot, rows: Ints | slice = slice(None)) -> Floats:
    """The year of capture. Undated files follow, below 0, by their last change."""
    taken = snapshot.all_facts["taken_at"][rows]
    changed = snapshot.field("modified_ns")[rows] / 1e9 / _SECONDS_A_YEAR - 1000
    return np.where(np.isnat(taken), changed, 1970 + taken.astype(np.int64) / _SECONDS_A_YEAR)


def recorded_times(snapshot: Snapshot, rows: Ints) -> Array:
    """The times of capture, without those from file names, which say nothing of a picture."""
    named = ["taken_at" in each.get(INFERRED, ()) for each in snapshot.details(rows)]
    return np.where(named, np.datetime64("NaT"), snapshot.facts(rows)["taken_at"])
