"""The audit and the clusters."""

from itertools import groupby
from typing import Any

from fastapi import APIRouter

from cbir_index.web.jobs import Job
from cbir_index.web.replies import Json
from cbir_index.web.service import Service, Shared, with_missing

router = APIRouter()


@router.post("/audit", response_model=Job, status_code=202)
async def audit(service: Shared) -> Json:
    """Start the audit. Its result is a list of flags."""
    return Json(service.jobs.start("audit", lambda: _flags(service)), 202)


@router.post("/clusters", response_model=Job, status_code=202)
async def clusters(service: Shared, n: int | None = None) -> Json:
    """Start grouping the images. Its result is a list of groups, each with its images."""
    job = service.jobs.start("clusters", lambda: _groups(service, n), variant=n)
    return Json(job, 202)


def _flags(service: Service) -> list[Any]:
    flags = service.collection.audit()
    service.jobs.tell(flags.notices)
    return with_missing([vars(each) for each in flags])


def _groups(service: Service, n: int | None) -> list[dict[str, Any]]:
    members = service.collection.clusters(n)
    service.jobs.tell(members.notices)
    return [
        {
            "cluster": cluster,
            "name": name,
            "images": with_missing(
                [{"image_id": one.image_id, "path": one.path} for one in own]
            ),
        }
        for (cluster, name), own in groupby(members, lambda each: (each.cluster, each.name))
    ]
