"""What the routes share: the collection, the uploaded images, and the threads that do the work."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Annotated, TypeAlias

from anyio import CapacityLimiter
from fastapi import Depends, Request

from cbir_index.collection import Collection
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.images.decode import load_picture
from cbir_index.media.source import PathLike, content_hash
from cbir_index.web.cache import ByteCache
from cbir_index.web.guard import MAX_UPLOAD_BYTES
from cbir_index.web.jobs import Jobs
from cbir_index.workers.pools import core_count

_UPLOAD = "upload-"
_THUMBNAIL_BYTES = 64_000_000
# A search holds the interpreter most of the time, so more threads would only take turns. The
# second keeps one slow search from stalling the rest.
_SEARCH_THREADS = 2


@dataclass(frozen=True)
class Upload:
    image_id: str
    content_hash: str
    width: int
    height: int
    bytes: int


class Service:
    """A request names an image by a reference: the id of an indexed image, or that of an upload."""

    def __init__(self, path: PathLike | None) -> None:
        self.jobs = Jobs()
        self.collection = Collection(path, progress=self.jobs.progress, source="http")
        self.thumbnails = ByteCache(_THUMBNAIL_BYTES)
        self._uploads = ByteCache(4 * MAX_UPLOAD_BYTES)
        # Separate queues, so that a screenful of thumbnails does not delay a search.
        self.searching = ThreadPoolExecutor(_SEARCH_THREADS)
        self.decoding = CapacityLimiter(core_count())

    def keep(self, data: bytes) -> Upload:
        upload = describe_upload(data)
        self._uploads.put(upload.image_id, data)
        return upload

    def find(self, reference: str) -> tuple[str | bytes, str]:
        """The path or bytes of an image, and its content hash."""
        if reference.startswith(_UPLOAD):
            if (data := self._uploads.get(reference)) is None:
                raise NotFoundError("the server no longer has that upload; send the image again")
            return data, reference.removeprefix(_UPLOAD)
        if not (reference.isascii() and reference.isdigit() and len(reference) < 19):
            raise UsageError("an image is named by its id, or by the id of an upload")
        image = self.collection.image(int(reference))
        return image.path, image.content_hash

    def source(self, reference: str) -> str | bytes:
        return self.find(reference)[0]


def describe_upload(data: bytes) -> Upload:
    picture, digest = load_picture(data), content_hash(data)
    return Upload(_UPLOAD + digest, digest, picture.width, picture.height, len(data))


async def _service(request: Request) -> Service:
    return request.app.state.service


Shared: TypeAlias = Annotated[Service, Depends(_service)]
