"""Looking at a collection: its folders and images, and the searches that it has recorded."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cbir_index.errors import NotFoundError, UsageError
from cbir_index.media.source import ImageSource
from cbir_index.progress import Progress
from cbir_index.store.entries import content_key
from cbir_index.store.files import storage_errors
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.browsing.listing import Folder, IndexedImage, Listing, Month, Page
    from cbir_index.browsing.recorded import Explanation, RecordedSearch
    from cbir_index.browsing.thumbnails import Thumbnails

_LARGEST_KEPT = 512  # pixels a side


class Browsing:
    _last_listing: "Listing | None" = None

    def __init__(self, store: Store, progress: Progress) -> None:
        self._store, self._progress = store, progress

    def folders(self) -> "list[Folder]":
        return self._listing().folders()

    def folder(self, folder_id: str) -> "Folder":
        return self._listing().folder(folder_id)[0]

    def browse(
        self,
        folder_id: str | None,
        *,
        by: str,
        offset: int,
        limit: int,
        every: int,
        start_at: int | None,
    ) -> "Page":
        from cbir_index.browsing.listing import Page

        if offset < 0 or min(limit, every) < 1:
            raise UsageError("`offset` must be 0 or more, and `limit` and `every` 1 or more")
        if by not in ("name", "date"):
            raise UsageError(f'images are browsed by "name" or by "date", not by {by!r}')
        listing = self._listing()
        rows = listing.ordered(folder_id, by_date=by == "date")
        if start_at is not None and len(found := np.flatnonzero(rows == listing.row_of(start_at))):
            offset = int(found[0])
        return Page(len(rows), offset, listing.images(rows[offset::every][:limit]))

    def timeline(self, folder_id: str | None) -> "list[Month]":
        return self._listing().months(folder_id)

    def cameras(self) -> list[str]:
        return self._listing().cameras

    def image(self, image_id: int) -> "IndexedImage":
        listing = self._listing()
        if (row := listing.row_of(image_id)) is None:
            raise NotFoundError(f"the collection has no image {image_id}; it may have been removed")
        return listing.images(np.array([row]))[0]

    def images_at(self, paths: Sequence[str]) -> "dict[str, IndexedImage]":
        listing = self._listing()
        rows = listing.snapshot.rows_of_paths(paths)
        return {image.path: image for image in listing.images(rows[rows >= 0])}

    def thumbnail(self, image: int | ImageSource, *, side: int, at: float | None) -> bytes:
        if side < 1:
            raise UsageError(f"a thumbnail's side must be at least 1 pixel, not {side}")
        if not isinstance(image, int):
            return _draw(image, side, at)
        indexed = self.image(image)
        if side > _LARGEST_KEPT:
            return _draw(indexed.path, side, at)
        kept = self._thumbnails.path(indexed.content_hash, side, at)
        if (jpeg := self._thumbnails.get(kept)) is None:
            jpeg = _draw(indexed.path, side, at)
            self._thumbnails.put(kept, jpeg)
            # Checked after the write, so that a `remove` at this very moment leaves nothing.
            if not self._is_as_indexed(indexed):
                with suppress(OSError):
                    kept.unlink()
        return jpeg

    def drop_stale_thumbnails(self) -> None:
        with storage_errors(self._store.folder):
            self._thumbnails.keep_only(self._store.snapshot())

    def recorded_search(self, search_id: str) -> "RecordedSearch":
        from cbir_index.browsing.recorded import read_search

        return read_search(self._store, search_id)

    def explain(self, search_id: str, rank: int) -> "Explanation":
        from cbir_index.browsing.recorded import explain

        return explain(self._store, search_id, rank)

    def _is_as_indexed(self, image: "IndexedImage") -> bool:
        snapshot = self._store.snapshot()
        entries = snapshot.entries(snapshot.find([content_key(image.content_hash)])[1])
        with suppress(OSError):
            return os.stat(image.path).st_mtime_ns in entries["modified_ns"]
        return False

    @cached_property
    def _thumbnails(self) -> "Thumbnails":
        from cbir_index.browsing.thumbnails import Thumbnails

        return Thumbnails(self._store.folder)

    def _listing(self) -> "Listing":
        from cbir_index.browsing.listing import Listing

        snapshot, listing = self._store.snapshot(), self._last_listing
        if listing is None or listing.snapshot is not snapshot:
            listing = self._last_listing = Listing(snapshot)
        return listing


def _draw(source: ImageSource, side: int, at: float | None) -> bytes:
    from cbir_index.images.decode import load_picture
    from cbir_index.images.encode import encode_jpeg

    return encode_jpeg(load_picture(source, side=side, at=at, previews=True).pixels)
