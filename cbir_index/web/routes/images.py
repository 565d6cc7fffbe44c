"""The collection, its folders and its images."""

from typing import Annotated, Literal

from anyio.to_thread import run_sync
from fastapi import APIRouter, Header, Query, Response

from cbir_index.browsing.listing import Folder, IndexedImage, Page
from cbir_index.web.guard import MAX_UPLOAD_BYTES
from cbir_index.web.replies import Json
from cbir_index.web.requests import ImageBody
from cbir_index.web.service import Shared, Upload, describe_upload

router = APIRouter()

_SIDES = {"small": 400, "large": 1600}


@router.get("/collection")
def collection(service: Shared) -> Json:
    """What `cbir info` prints, and the upload limit."""
    return Json(vars(service.collection.info()) | {"max_upload_bytes": MAX_UPLOAD_BYTES})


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
) -> Json:
    """A page of images, by folder and then by name."""
    return Json(service.collection.browse(folder, offset=offset, limit=limit, every=every))


@router.get("/images/{image_id}", response_model=IndexedImage | Upload)
def image(service: Shared, image_id: str) -> Json:
    """The size of an image, and the path of an indexed one."""
    source = service.source(image_id)
    if isinstance(source, bytes):
        return Json(describe_upload(source))
    return Json(service.collection.image(int(image_id)))


@router.get("/images/{image_id}/thumbnail", response_class=Response)
async def thumbnail(
    service: Shared,
    image_id: str,
    size: Literal["small", "large"] = "small",
    if_none_match: Annotated[str | None, Header()] = None,
) -> Response:
    """The image as an upright JPEG without metadata."""
    source, digest = await run_sync(service.find, image_id)
    tag = f'"{image_id}-{digest}-{size}"'
    if if_none_match == tag:
        return Response(status_code=304, headers={"etag": tag})
    if (jpeg := service.thumbnails.get(tag)) is None:
        jpeg = await run_sync(
            lambda: service.collection.thumbnail(source, side=_SIDES[size]),
            limiter=service.decoding,
        )
        service.thumbnails.put(tag, jpeg)
    return Response(jpeg, media_type="image/jpeg", headers={"etag": tag})


@router.post("/uploads", response_model=Upload)
def upload(service: Shared, body: ImageBody) -> Json:
    """Hold the body's image in memory, under an id that works wherever an image's does."""
    return Json(service.keep(body))
