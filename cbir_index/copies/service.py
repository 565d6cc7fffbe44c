"""`duplicates`, `dismiss` and `compare`."""

from typing import TYPE_CHECKING, Any

from cbir_index.errors import NotFoundError, UsageError
from cbir_index.media.source import ImageSource, PathLike, absolute
from cbir_index.progress import Progress
from cbir_index.records import Box
from cbir_index.search.scope import Ranking, Scope
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.copies.records import DuplicateGroup


class Copies:
    def __init__(self, store: Store, progress: Progress) -> None:
        self._store, self._progress = store, progress

    def duplicates(self) -> list["DuplicateGroup"]:
        from cbir_index.copies.duplicates import find_duplicates

        return find_duplicates(self._store, self._progress)

    def search(
        self, scope: Scope, source: ImageSource, box: Box | None
    ) -> tuple[Ranking, list[dict[str, Any]]]:
        from cbir_index.copies.search import find_copies

        return find_copies(scope, source, box)

    def dismiss(self, first: PathLike, second: PathLike, *, undo: bool = False) -> None:
        from cbir_index.copies.tables import Dismissal, set_dismissed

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
