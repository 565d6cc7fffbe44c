"""Albums. They are named in the query or the body, since a name may hold a slash."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import StrictInt

from cbir_index.annotations.records import Album, AlbumChange
from cbir_index.browsing.listing import Page
from cbir_index.web.replies import Json
from cbir_index.web.requests import Reference, StrictModel
from cbir_index.web.service import Shared

router = APIRouter()


class NamedAlbum(StrictModel):
    album: str


class AlbumImages(NamedAlbum):
    images: list[StrictInt]


class AlbumAddition(NamedAlbum):
    images: list[StrictInt] = []  # noqa: RUF012
    search: Reference | None = None
    ranks: list[StrictInt] | None = None


class AlbumRenaming(NamedAlbum):
    name: str


@router.get("/albums", response_model=list[Album])
def albums(service: Shared) -> Json:
    """The albums, by name."""
    return Json(service.collection.album_list())


@router.get("/albums/images", response_model=Page)
def images(
    service: Shared, album: str, offset: int = 0, limit: Annotated[int, Query(le=1000)] = 100
) -> Json:
    """A page of an album's images, in the order in which they were added."""
    return Json(service.collection.album(album, offset=offset, limit=limit))


@router.post("/albums/add", response_model=AlbumChange)
def add(service: Shared, body: AlbumAddition) -> Json:
    """Put images, or the hits of a search, into an album, which is made if need be."""
    collection = service.collection
    return Json(collection.album_add(body.album, body.images, search=body.search, ranks=body.ranks))


@router.post("/albums/remove", response_model=AlbumChange)
def remove(service: Shared, body: AlbumImages) -> Json:
    """Take images out of an album."""
    return Json(service.collection.album_remove(body.album, body.images))


@router.post("/albums/empty", response_model=AlbumChange)
def empty(service: Shared, body: NamedAlbum) -> Json:
    """Take all images out of an album."""
    return Json(service.collection.album_empty(body.album))


@router.post("/albums/rename", status_code=204)
def rename(service: Shared, body: AlbumRenaming) -> Response:
    """Give an album another name."""
    service.collection.album_rename(body.album, body.name)
    return Response(status_code=204)


@router.post("/albums/delete", status_code=204)
def delete(service: Shared, body: NamedAlbum) -> Response:
    """Delete an album. Its images stay in the collection."""
    service.collection.album_delete(body.album)
    return Response(status_code=204)
