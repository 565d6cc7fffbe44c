"""Groups of copies."""

import io
from typing import Any

from fastapi import APIRouter, Response

from cbir_index.copies.listing import COLUMNS, rows_of
from cbir_index.copies.records import Comparison, DuplicateGroup
from cbir_index.export import write_csv
from cbir_index.records import Results
from cbir_index.web.jobs import Job
from cbir_index.web.replies import Json
from cbir_index.web.requests import StrictModel
from cbir_index.web.service import Service, Shared

router = APIRouter()


class DismissalRequest(StrictModel):
    first: int
    second: int
    undo: bool = False


@router.post("/duplicates", response_model=Job, status_code=202)
async def duplicates(service: Shared) -> Json:
    """Start looking for copies. The result is their groups, each with its images."""
    return Json(service.jobs.start("duplicates", lambda: _groups(service)), 202)


@router.get("/duplicates/spares", response_class=Response)
def spares(service: Shared) -> Response:
    """The spares as CSV, with the columns of `cbir duplicates`."""
    rows, text = rows_of(service.collection.duplicates()), io.StringIO()
    write_csv(text, COLUMNS, ([row[name] for name in COLUMNS] for row in rows if not row["best"]))
    headers = {"content-disposition": 'attachment; filename="spares.csv"'}
    return Response(text.getvalue(), media_type="text/csv", headers=headers)


@router.get("/duplicates/dismissed")
def dismissed(service: Shared) -> Json:
    """The pairs of images that were dismissed."""
    pairs = service.collection.dismissed_pairs()
    images = service.collection.images_at([path for each in pairs for path in vars(each).values()])
    known = [each for each in pairs if each.first in images and each.second in images]
    return Json([{"first": images[each.first], "second": images[each.second]} for each in known])


@router.post("/duplicates/dismiss", status_code=204)
def dismiss(service: Shared, pair: DismissalRequest) -> Response:
    """Keep two images out of each other's group."""
    first, second = (service.collection.image(each).path for each in (pair.first, pair.second))
    service.collection.dismiss(first, second, undo=pair.undo)
    return Response(status_code=204)


@router.get("/compare", response_model=Comparison)
def compare(service: Shared, first: str, second: str) -> Json:
    """Whether one image is a copy of the other, with every distance."""
    return Json(service.collection.compare(service.source(first), service.source(second)))


def _groups(service: Service) -> list[dict[str, Any]]:
    groups = service.collection.duplicates()
    images = service.collection.images_at([path for group in groups for path in group.paths])

    def with_images(group: DuplicateGroup) -> dict[str, Any]:
        files = [each for each in group.files if each.path in images]
        return vars(group) | {"images": [vars(each) | vars(images[each.path]) for each in files]}

    return Results(map(with_images, groups), groups.notices)
