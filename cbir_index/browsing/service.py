"""Looking at a collection: its folders and images, and the searches that it has recorded."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from cbir_index.errors import NotFoundError, UsageError
from cbir_index.media.source import ImageSource
from cbir_index.progress import Progress
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.browsing.listing import Folder, IndexedImage, Listing, Page
    from cbir_index.browsing.recorded import Explanation, RecordedSearch


class Browsing:
    _last_listing: "Listing | None" = None

    def __init__(self, store: Store, progress: Progress) -> None:
        self._store, self._progress = store, progress

    def folders(self) -> "list[Folder]":
        return self._listing().folders()

    def folder(self, folder_id: str) -> "Folder":
        return self._listing().folder(folder_id)[0]

    def browse(
        self, folder_id: str | None = None, *, offset: int = 0, limit: int = 100, every: int = 1
    ) -> "Page":
        if offset < 0 or min(limit, every) < 1:
            raise UsageError("`offset` must be 0 or more, and `limit` and `every` 1 or more")
        return self._listing().page(folder_id, offset, limit, every)

    def image(self, image_id: int) -> "IndexedImage":
        listing = self._listing()
        if (row := listing.row_of(image_id)) is None:
            raise NotFoundError(f"the collection has no image {image_id}; it may have been removed")
        return listing.images(np.array([row]))[0]

    def images_at(self, paths: Sequence[str]) -> "dict[str, IndexedImage]":
        listing = self._listing()
        rows = listing.snapshot.rows_of_paths(paths)
        return {image.path: image for image in listing.images(rows[rows >= 0])}

    def thumbnail(self, image: int | ImageSource, *, side: int = 320) -> bytes:
        from cbir_index.images.decode import load_picture
        from cbir_index.images.encode import encode_jpeg

        if side < 1:
            raise UsageError(f"a thumbnail's side must be at least 1 pixel, not {side}")
        source = self.image(image).path if isinstance(image, int) else image
        return encode_jpeg(load_picture(source, side=side).pixels)

    def recorded_search(self, search_id: str) -> "RecordedSearch":
        from cbir_index.browsing.recorded import read_search

        return read_search(self._store, self._listing(), search_id)

    def explain(self, search_id: str, rank: int) -> "Explanation":
        from cbir_index.browsing.recorded import explain

        return explain(self._store, search_id, rank)

    def _listing(self) -> "Listing":
        from cbir_index.browsing.listing import Listing

        snapshot, listing = self._store.snapshot(), self._last_listing
        if listing is None or listing.snapshot is not snapshot:
            listing = self._last_listing = Listing(snapshot)
        return listing
