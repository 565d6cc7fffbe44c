"""Looking at a collection: the listing of its folders and images, and their thumbnails."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from cbir_index.browsing.thumbnails import Thumbnails
from cbir_index.errors import UsageError
from cbir_index.media.source import ImageSource
from cbir_index.store.files import storage_errors
from cbir_index.store.index.entries import content_key
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.browsing.listing import IndexedImage, Listing

_LARGEST_KEPT = 512  # pixels a side


class Browsing:
    """Keeps the listing of the latest snapshot, and draws thumbnails through their cache."""

    def __init__(self, store: Store) -> None:
        self._store, self._thumbnails = store, Thumbnails(store.folder)
        self._listing: Listing | None = None

    def listing(self) -> "Listing":
        from cbir_index.browsing.listing import Listing

        snapshot, listing = self._store.snapshot(), self._listing
        if listing is None or listing.snapshot is not snapshot:
            listing = self._listing = Listing(snapshot)
        return listing

    def thumbnail(self, image: int | ImageSource, *, side: int, at: float | None) -> bytes:
        if side < 1:
            raise UsageError(f"a thumbnail's side must be at least 1 pixel, not {side}")
        if not isinstance(image, int):
            return _draw(image, side, at)
        indexed = self.listing().image(image)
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

    def _is_as_indexed(self, image: "IndexedImage") -> bool:
        snapshot = self._store.snapshot()
        entries = snapshot.entries(snapshot.find([content_key(image.content_hash)])[1])
        with suppress(OSError):
            return os.stat(image.path).st_mtime_ns in entries["modified_ns"]
        return False


def _draw(source: ImageSource, side: int, at: float | None) -> bytes:
    from cbir_index.images.decode import load_picture
    from cbir_index.images.encode import encode_jpeg

    return encode_jpeg(load_picture(source, side=side, at=at, previews=True).pixels)
