"""Searching for copies, and dismissing pairs."""

from typing import TYPE_CHECKING

from cbir_index.copies.tables import Dismissal, dismissals, set_dismissed
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.media.source import ImageSource, PathLike, absolute
from cbir_index.records import Box, Results
from cbir_index.search.scope import Ranking, Scope
from cbir_index.store.index.entries import content_key
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.copies.records import DismissedPair


class Copies:
    def __init__(self, store: Store) -> None:
        self._store = store

    def search(self, scope: Scope, source: ImageSource, box: Box | None) -> Ranking:
        from cbir_index.copies.matching.search import find_copies

        return find_copies(self._store, scope, source, box)

    def dismiss(self, first: PathLike, second: PathLike, *, undo: bool = False) -> None:
        snapshot, paths = self._store.snapshot(), [absolute(first), absolute(second)]
        rows = snapshot.rows_of_paths(paths)
        if rows.min() < 0:
            raise NotFoundError(
                f"{paths[rows.argmin()]} is not in the collection; give a path that "
                "`cbir duplicates` printed"
            )
        if rows[0] == rows[1]:
            raise UsageError("a dismissal needs two different files")
        low, high = sorted(snapshot.entries(rows)[["hash", "image_id"]].tolist())
        pair = Dismissal(low[0].decode(), high[0].decode(), low[1], high[1])
        set_dismissed(self._store, pair, not undo)

    def dismissed_pairs(self) -> "Results[DismissedPair]":
        from cbir_index.copies.records import DismissedPair  # A search starts 5 ms sooner.

        snapshot, pairs = self._store.snapshot(), Results[DismissedPair]()

        def paths(content: str, image_id: int, *, by_id: bool) -> list[str]:
            rows = snapshot.find([content_key(content)])[1]
            own = rows[snapshot.entries(rows)["image_id"] == image_id]
            return snapshot.paths(own if len(own) or by_id else rows)[:1]

        for first, second, first_id, second_id in dismissals(self._store):
            sides = (first, first_id), (second, second_id)
            found = [path for side in sides for path in paths(*side, by_id=first == second)]
            if len(found) == 2:
                pairs.append(DismissedPair(*found))
        return pairs
