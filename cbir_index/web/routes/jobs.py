"""Following long work."""

from typing import Annotated

import anyio
from fastapi import APIRouter, Query

from cbir_index.web.jobs import Job
from cbir_index.web.replies import Json
from cbir_index.web.service import Shared

router = APIRouter()

_POLL_SECONDS = 0.02


@router.get("/jobs/{job_id}", response_model=Job)
async def job(service: Shared, job_id: str, wait: Annotated[float, Query(ge=0, le=60)] = 0) -> Json:
    """A job's progress or result, after waiting up to `wait` seconds for it to end."""
    found = service.jobs.get(job_id)
    with anyio.move_on_after(wait):
        while not found.ended:
            await anyio.sleep(_POLL_SECONDS)
    return Json(found)
