"""What the routes share: the collection, the uploaded images, and the threads that do the work."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from anyio import CapacityLimiter
from cachetools import LRUCache, TTLCache
from fastapi import Depends, Request

from cbir_index.arrays import Pixels
from cbir_index.collection import Collection
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.images.decode import load_picture
from cbir_index.media.io_map import io_map
from cbir_index.media.source import PathLike, content_hash
from cbir_index.recognition.examples.storage import StoredExample
from cbir_index.web.guard import MAX_UPLOAD_BYTES
from cbir_index.web.indexing import BackgroundIndexing
from cbir_index.web.jobs import Jobs
from cbir_index.workers.pools import core_count

UPLOAD = "upload-"
# A search holds the interpreter most of the time, so more threads would only take turns. The
# second keeps one slow search from stalling the rest.
_SEARCH_THREADS = 2
_ANY_SIDE = 2**16  # more than a video has
_UNDO_EXAMPLES, _UNDO_SECONDS = 50, 600


@dataclass(frozen=True)
class Upload:
    image_id: str
    content_hash: str
    width: int
    height: int
    bytes: int


class Service:
    """One app's state. A request names an image by a reference: its id, or that of an upload."""

    def __init__(self, path: PathLike | None) -> None:
        self.jobs = Jobs()
        self.collection = Collection(path, progress=self.jobs.progress, source="http")
        self.indexing = BackgroundIndexing(self.collection, self.jobs)
        self._uploads: LRUCache[str, bytes] = LRUCache(4 * MAX_UPLOAD_BYTES, getsizeof=len)
        self._uploads_lock = threading.Lock()
        # By id. Only the event loop's thread uses it.
        self.removed: TTLCache[int, StoredExample] = TTLCache(_UNDO_EXAMPLES, _UNDO_SECONDS)
        # Separate queues, so that a screenful of thumbnails does not delay a search.
        self.searching = ThreadPoolExecutor(_SEARCH_THREADS)
        self.decoding = CapacityLimiter(core_count())
        self.converting = CapacityLimiter(1)  # Videos take turns, and leave cores for the rest.
        # The name and the image ids of each ZIP that was asked for. Only the event loop uses it.
        self.archives: LRUCache[str, tuple[str, list[int]]] = LRUCache(16)

    def keep(self, data: bytes) -> Upload:
        upload = describe_upload(data)
        with self._uploads_lock:
            self._uploads[upload.image_id] = data
        return upload

    def find(self, reference: str) -> tuple[str | bytes, str]:
        """The path or bytes of an image, and its content hash."""
        if reference.startswith(UPLOAD):
            with self._uploads_lock:
                data = self._uploads.get(reference)
            if data is None:
                raise NotFoundError("the server no longer has that upload; send the image again")
            return data, reference.removeprefix(UPLOAD)
        if not (reference.isascii() and reference.isdigit() and len(reference) < 19):
            raise UsageError("an image is named by its id, or by the id of an upload")
        image = self.collection.image(int(reference))
        return image.path, image.content_hash

    def source(self, reference: str) -> str | bytes:
        return self.find(reference)[0]

    def frame(self, reference: str, at: float | None) -> str | bytes | Pixels:
        """As `source`, or with `at` that frame of a video, at its full size."""
        source = self.source(reference)
        return source if at is None else load_picture(source, side=_ANY_SIDE, at=at).pixels

    def picture(self, reference: str) -> int | bytes:
        """As `source`, but an indexed image by its id, which works while its file is away."""
        source = self.source(reference)
        return source if isinstance(source, bytes) else int(reference)

    def as_cards(self, rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        """Rows of images, each with its content hash, its size and whether its file is missing."""
        contents = self.collection.contents([row["image_id"] for row in rows])
        known = {image_id: vars(content) for image_id, content in contents.items()}
        found = io_map(os.path.exists, [row["path"] for row in rows])
        return [
            row | known.get(row["image_id"], {}) | {"missing": not there}
            for row, there in zip(rows, found, strict=True)
        ]


def describe_upload(data: bytes) -> Upload:
    picture, digest = load_picture(data), content_hash(data)
    return Upload(UPLOAD + digest, digest, picture.width, picture.height, len(data))


async def _service(request: Request) -> Service:
    return request.app.state.service


Shared: TypeAlias = Annotated[Service, Depends(_service)]
