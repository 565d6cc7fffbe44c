"""What every stage shares: the rows that a search may return, and the ranking passed along."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from cbir_index.arrays import Array, Floats, Ints, Mask
from cbir_index.store.snapshot import Snapshot

_SCORED_AT_ONCE = 2048


class FeedbackView(Protocol):
    """Feedback as it is now, or as it was when an earlier search ran."""

    def judged_searches(self) -> Ints: ...
    def of_searches(self, searches: Ints) -> Array: ...
    def of_keys(self, keys: Ints, latest: int | None = None) -> Array: ...
    def selection_rates(self, entries: Array) -> Floats: ...


class Ranking(NamedTuple):
    """Rows of a snapshot with their scores, higher being better."""

    rows: Ints
    scores: Floats

    def take(self, places: Ints | Mask | slice) -> "Ranking":
        return Ranking(self.rows[places], self.scores[places])

    def best_first(self, snapshot: Snapshot) -> "Ranking":
        """Ties break by content, so that neither names nor the order of indexing matter."""
        entries = snapshot.entries(self.rows)
        return self.take(np.lexsort((entries["path_key"], entries["key"], -self.scores)))


class Scope(NamedTuple):
    snapshot: Snapshot
    k: int
    allowed: Mask | None  # the live rows that pass the filters; None for all
    left_out: Ints
    exhaustive: bool
    feedback: FeedbackView | None

    def admits(self, rows: Ints) -> Mask:
        admitted = np.ones(len(rows), bool) if self.allowed is None else self.allowed[rows]
        return admitted & ~np.isin(rows, self.left_out)

    def candidates(self, column: str, vector: Array, count: int) -> tuple[Ints, bool]:
        """About the `count` nearest rows by FAISS, and whether they are all that there are."""
        wanted = self.snapshot.rows + 1 if self.exhaustive else count + len(self.left_out)
        rows = self.snapshot.nearest(column, vector, wanted, self.allowed)
        return rows[self.admits(rows)], len(rows) < wanted

    def measure(self, column: str, rows: Ints, formula: Callable[[Array], Floats]) -> Floats:
        """An exact formula on some rows, in bounded memory."""
        steps = range(0, len(rows), _SCORED_AT_ONCE)
        parts = (self.snapshot.take(column, rows[each : each + _SCORED_AT_ONCE]) for each in steps)
        return np.concatenate([np.empty(0), *map(formula, parts)])
