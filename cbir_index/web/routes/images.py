"""Folders, dates and images."""

from typing import Annotated, Literal

from anyio.to_thread import run_sync
from fastapi import APIRouter, Header, Query, Response

from cbir_index.browsing.listing import Folder, IndexedImage, Month, Page
from cbir_index.web.replies import Json
from cbir_index.web.requests import ImageBody
from cbir_index.web.service import Shared, Upload, describe_upload
from cbir_index.writing.lines import WrittenLine

router = APIRouter()

_SIDES = {"small": 400, "large": 1600}


@router.get("/folders", response_model=list[Folder])
def folders(service: Shared) -> Json:
    """The folders that hold images, each followed by its sub-folders."""
    return Json(service.collection.folders())


@router.get("/images", response_model=Page)
def images(
    service: Shared,
    folder: str | None = None,
    offset: int = 0,
    limit: Annotated[int, Query(le=1000)] = 100,
    every: int = 1,
    by: str = "name",
    start_at: int | None = None,
) -> Json:
    """A page of images, by folder and then by name, or by date."""
    return Json(
        service.collection.browse(
            folder, by=by, offset=offset, limit=limit, every=every, start_at=start_at
        )
    )


@router.get("/aspect-ratios", response_model=list[float])
def aspect_ratios(service: Shared, folder: str | None = None, by: str = "name") -> Json:
    """The width over the height of every image, from which the page lays out its rows."""
    return Json(service.collection.aspect_ratios(folder, by=by))


@router.get("/timeline", response_model=list[Month])
def timeline(service: Shared, folder: str | None = None) -> Json:
    """How many images each month has, in the order of `by=date`."""
    return Json(service.collection.timeline(folder))


@router.get("/cameras", response_model=list[str])
def cameras(service: Shared) -> Json:
    """The cameras that the images name, the most used first."""
    return Json(service.collection.cameras())


@router.get("/images/{image_id}", response_model=IndexedImage | Upload)
def image(service: Shared, image_id: str) -> Json:
    """The size of an image, and the path and metadata of an indexed one."""
    source = service.source(image_id)
    if isinstance(source, bytes):
        return Json(describe_upload(source))
    return Json(service.collection.image(int(image_id)))


@router.get("/images/{image_id}/writing", response_model=list[WrittenLine])
def writing(service: Shared, image_id: int) -> Json:
    """The lines of writing in an indexed image, in reading order."""
    return Json(service.collection.writing(image_id))


@router.get("/images/{image_id}/thumbnail", response_class=Response)
async def thumbnail(
    service: Shared,
    image_id: str,
    size: Literal["small", "large"] = "small",
    at: Annotated[float | None, Query(ge=0, allow_inf_nan=False)] = None,
    if_none_match: Annotated[str | None, Header()] = None,
) -> Response:
    """The image as an upright JPEG without metadata."""
    source, digest = await run_sync(service.find, image_id)
    tag = f'"{digest}-{size}-{at}"'
    if if_none_match == tag:
        return Response(status_code=304, headers={"etag": tag})
    image = source if isinstance(source, bytes) else int(image_id)
    jpeg = await run_sync(
        lambda: service.collection.thumbnail(image, side=_SIDES[size], at=at),
        limiter=service.decoding,
    )
    return Response(jpeg, media_type="image/jpeg", headers={"etag": tag})


@router.post("/uploads", response_model=Upload)
def upload(service: Shared, body: ImageBody) -> Json:
    """Hold the body's image in memory, under an id that works wherever an image's does."""
    return Json(service.keep(body))
