"""The feedback report."""

from typing import Any

from fastapi import APIRouter

from cbir_index.reporting.report import TITLES, Report
from cbir_index.reporting.report_page import NOTES, bar_chart, bars_of
from cbir_index.web.jobs import Job
from cbir_index.web.replies import Json
from cbir_index.web.service import Shared, with_missing

router = APIRouter()


@router.post("/report", response_model=Job, status_code=202)
async def report(service: Shared) -> Json:
    """Start the report. Its result is a list of sections, each with rows and perhaps a plot."""
    job = service.jobs.start("report", lambda: _sections(service.collection.report()))
    return Json(job, 202)


def _sections(report: Report) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "title": TITLES[name],
            "note": NOTES.get(name),
            "rows": with_missing(rows) if rows and "image_id" in rows[0] else rows,
            "verdict": report.verdict if name == "replay" else None,
            "bars": (bars := bars_of(name, rows)),
            "plot": bar_chart(bars) if bars else None,
        }
        for name, rows in vars(report).items()
    ]
