"""`duplicates`, `dismiss` and `compare`."""

from typing import TYPE_CHECKING

from cbir_index.api.base import CollectionBase
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.images.source import ImageSource, PathLike, absolute

if TYPE_CHECKING:
    from cbir_index.copies.records import Comparison, DuplicateGroup


class Copies(CollectionBase):
    def duplicates(self) -> list["DuplicateGroup"]:
        """Groups of exact and edited copies, those that would free the most bytes first.

        Only new images are verified. Files that are missing or changed since `index` are left out.
        """
        from cbir_index.copies.duplicates import find_duplicates

        return find_duplicates(self._store, self._progress)

    def dismiss(self, first: PathLike, second: PathLike, *, undo: bool = False) -> None:
        """Keep two indexed files out of each other's group, also after they move."""
        from cbir_index.store.copies import Dismissal, set_dismissed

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

    @staticmethod
    def compare(first: ImageSource, second: ImageSource) -> "Comparison":
        """Whether one image is a copy of the other, with every distance. Needs no collection."""
        from cbir_index.copies.comparison import compare_images

        return compare_images(first, second)
