"""The audit, the clusters and the feedback report."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from fastapi import APIRouter

from cbir_index.records import Results
from cbir_index.reporting.report_page import sections
from cbir_index.web.jobs import Job
from cbir_index.web.replies import Json
from cbir_index.web.service import Service, Shared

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


@router.post("/report", response_model=Job, status_code=202)
async def report(service: Shared) -> Json:
    """Start the report. Its result is a list of sections, each with rows and perhaps a plot."""
    return Json(service.jobs.start("report", lambda: _sections(service)), 202)


def _flags(service: Service) -> Results[dict[str, Any]]:
    flags = service.collection.audit()
    return Results(service.as_cards([vars(each) for each in flags]), flags.notices)


def _sections(service: Service) -> list[dict[str, Any]]:
    report, pictured = service.collection.report(), ("most_selected", "most_ignored")
    return sections(replace(report, **{x: service.as_cards(vars(report)[x]) for x in pictured}))


def _groups(service: Service, count: int | None) -> Results[dict[str, Any]]:
    members = service.collection.clusters(count)
    groups = (
        {
            "cluster": cluster,
            "name": name,
            "images": service.as_cards([{"image_id": x.image_id, "path": x.path} for x in own]),
        }
        for (cluster, name), own in groupby(members, lambda each: (each.cluster, each.name))
    )
    return Results(groups, members.notices)
