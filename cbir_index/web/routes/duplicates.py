"""Groups of copies."""

from typing import Any

from fastapi import APIRouter, Response

from cbir_index.collection import Collection
from cbir_index.copies.records import Comparison
from cbir_index.web.jobs import Job
from cbir_index.web.replies import Json
from cbir_index.web.requests import Options
from cbir_index.web.service import Shared

router = APIRouter()


class Dismissal(Options):
    first: int
    second: int
    undo: bool = False


@router.post("/duplicates", response_model=Job, status_code=202)
async def duplicates(service: Shared) -> Json:
    """Start looking for copies. The result is their groups, each with its images."""
    return Json(service.jobs.start("duplicates", lambda: _groups(service.collection)), 202)


@router.post("/duplicates/dismiss", status_code=204)
def dismiss(service: Shared, pair: Dismissal) -> Response:
    """Keep two images out of each other's group."""
    first, second = (service.collection.image(each).path for each in (pair.first, pair.second))
    service.collection.dismiss(first, second, undo=pair.undo)
    return Response(status_code=204)


@router.get("/compare", response_model=Comparison)
def compare(service: Shared, first: str, second: str) -> Json:
    """Whether one image is a copy of the other, with every distance."""
    return Json(service.collection.compare(service.source(first), service.source(second)))


def _groups(collection: Collection) -> list[dict[str, Any]]:
    groups = collection.duplicates()
    images = collection.images_at([path for group in groups for path in group.paths])
    return [
        vars(group) | {"images": [images[path] for path in group.paths if path in images]}
        for group in groups
    ]
