"""The rows that a search may return, and the ranking that its stages pass along."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Floats, Ints, Mask, distinct
from cbir_index.search.feedback.evidence import Evidence, Examples, Profile
from cbir_index.store.index.columns import in_chunks
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.state.feedback import Feedback

NO_ROWS, _NO_NUMBERS = np.empty(0, np.int64), np.empty(0)


class ExpandedQuery(NamedTuple):
    """The query in one space, with what earlier marks add to it."""

    original: Floats = _NO_NUMBERS
    vectors: Floats = _NO_NUMBERS  # where marks have moved the original ones
    profile: Profile = ()  # under which marks on the hits are kept
    evidence: Evidence | None = None
    examples: Examples | None = None


class Ranking(NamedTuple):
    """Rows of a snapshot with their scores, higher being better.

    `fields` holds other values for each row. Those named like a field of `Hit` reach the hits.
    A stage that looked at only so many candidates, though there are more, says so in `depth`.
    """

    rows: Ints = NO_ROWS
    scores: Floats = _NO_NUMBERS
    fields: dict[str, Array] = {}  # noqa: RUF012
    depth: int = 0
    query: ExpandedQuery = ExpandedQuery()

    def take(self, places: Ints | Mask | slice) -> "Ranking":
        """The rows at these places, or under this mask."""
        fields = {name: values[places] for name, values in self.fields.items()}
        return self._replace(rows=self.rows[places], scores=self.scores[places], fields=fields)

    def scored(self, scores: Floats, **fields: Array) -> "Ranking":
        """The same rows with other scores, and more fields."""
        return self._replace(scores=scores, fields=self.fields | fields)

    def times(self, snapshot: Snapshot) -> Floats:
        """Seconds into a video: the field `at` where it has them, else the frame's, else NaN."""
        frames = snapshot.entries(self.rows)["at"]
        own = self.fields.get("at", frames).astype(float)
        return np.where(np.isnan(own), frames, own)

    def best_first(self, snapshot: Snapshot) -> "Ranking":
        """One item of each file. Ties break by content, so that no name or order matters."""
        entries = snapshot.entries(self.rows)
        order = np.lexsort((entries["frame"], entries["path_key"], entries["key"], -self.scores))
        return self.take(order[np.sort(np.unique(entries["image_id"][order], True)[1])])


@dataclass(frozen=True)
class Scope:
    """Where to look, and for how many files at least."""

    snapshot: Snapshot
    k: int
    allowed: Mask | None = None  # the files that pass the filters; None for all
    left_out: Ints = field(default_factory=NO_ROWS.copy)
    exhaustive: bool = False
    feedback: Feedback | None = None

    def admits(self, rows: Ints) -> Mask:
        files = self.snapshot.file_rows(rows)
        admitted = np.ones(len(rows), bool) if self.allowed is None else self.allowed[files]
        return admitted & ~np.isin(files, self.left_out)

    def candidates(self, space: str, vector: Array, count: int) -> tuple[Ints, bool]:
        """The nearest items of about `count` files by FAISS, and whether that is all there are."""
        snapshot = self.snapshot
        count = wanted = sys.maxsize if self.exhaustive else count + len(self.left_out)
        while True:
            rows = snapshot.nearest(space, vector, wanted, self.allowed)
            if (complete := len(rows) < wanted) or len(distinct(snapshot.file_rows(rows))) >= count:
                return rows[self.admits(rows)], complete
            wanted *= 3  # The frames or rows of a few files have filled the list.

    def measure(self, column: str, rows: Ints, formula: Callable[[Array], Floats]) -> Floats:
        """An exact formula on each row that these items have in a column, in bounded memory."""
        table = self.snapshot.table(column)
        parts = (table.take(column, each) for each in in_chunks(table.rows_of(rows)[1]))
        return np.concatenate([np.empty(0), *map(formula, parts)])
