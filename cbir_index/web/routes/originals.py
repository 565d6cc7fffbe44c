"""Original files: one at a time, as a ZIP, or as a video that is converted in parts."""

import os
import secrets
from dataclasses import dataclass
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, Header, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import StrictInt

from cbir_index.errors import NotFoundError, UsageError
from cbir_index.web.file_replies import download_headers, file_reply
from cbir_index.web.replies import Json
from cbir_index.web.requests import StrictModel
from cbir_index.web.service import Shared

router = APIRouter()

_WEBM = 'video/webm; codecs="vp8,opus"'


class ArchiveContents(StrictModel):
    images: list[StrictInt] = []  # noqa: RUF012
    album: str | None = None


@dataclass(frozen=True)
class Archive:
    """A ZIP that waits to be fetched: how many files it will have, and how many are not there."""

    archive_id: str
    files: int
    bytes: int
    missing: int


@router.get("/images/{image_id}/original", response_class=Response)
def original(
    service: Shared,
    image_id: int,
    save: bool = False,
    wanted: Annotated[str | None, Header(alias="range")] = None,
    if_range: Annotated[str | None, Header()] = None,
) -> Response:
    """The indexed file as it is, with its metadata."""
    image = service.collection.image(image_id)
    file, tag = service.collection.open_original(image_id), f'"{image.content_hash}"'
    wanted = wanted if if_range in (None, tag) else None
    return file_reply(file, os.path.basename(image.path), tag, wanted, save=save)


@router.get("/images/{image_id}/video", response_class=Response)
async def video(
    service: Shared, image_id: int, part: Annotated[int, Query(ge=0, le=10**6)] = 0
) -> Response:
    """Three seconds of a video as WebM."""
    convert = service.collection.video_part
    webm = await run_sync(convert, image_id, part, limiter=service.converting)
    return Response(webm, media_type=_WEBM)


@router.post("/archives", response_model=Archive)
async def new_archive(service: Shared, contents: ArchiveContents) -> Json:
    """Name the files of a ZIP. An address could not hold so many ids."""
    collection, album = service.collection, contents.album
    if (album is None) == (not contents.images):
        raise UsageError("give either `images` or `album`")
    images = await run_sync(
        lambda: (
            [*map(collection.image, dict.fromkeys(contents.images))]
            if album is None
            else collection.album(album).images
        )
    )
    there, archive_id = [x for x in images if x.bytes and not x.missing], secrets.token_hex(8)
    service.archives[archive_id] = f"{album or 'pictures'}.zip", [x.image_id for x in images]
    size = sum(each.bytes for each in there)
    return Json(Archive(archive_id, len(there), size, len(images) - len(there)))


@router.get("/archives/{archive_id}", response_class=Response)
async def archive(service: Shared, archive_id: str) -> Response:
    """The ZIP, which is made while it is sent."""
    if archive_id not in service.archives:
        raise NotFoundError("the server no longer has that list of files; ask for the ZIP again")
    name, image_ids = service.archives[archive_id]
    chunks = await run_sync(service.collection.zip_originals, image_ids)
    return StreamingResponse(chunks, headers=download_headers(name), media_type="application/zip")
