"""The collection as a whole: what it holds, how it changes, and its model for words."""

from typing import Literal

from fastapi import APIRouter

from cbir_index.advice import shell_line
from cbir_index.extractors.words import bytes_to_download
from cbir_index.web.guard import MAX_UPLOAD_BYTES
from cbir_index.web.jobs import Job
from cbir_index.web.replies import Json
from cbir_index.web.service import Shared

router = APIRouter()


@router.get("/collection")
def collection(service: Shared) -> Json:
    """What `cbir info` prints, the upload limit, and the option that names this collection."""
    info = service.collection.info()
    option = shell_line("--collection", info.path)
    return Json(vars(info) | {"max_upload_bytes": MAX_UPLOAD_BYTES, "option": option})


@router.get("/backlog")
def backlog(service: Shared) -> Json:
    """What indexing has skipped or has yet to read, and what the server's last run said."""
    return Json(vars(service.collection.backlog()) | {"notices": service.indexing.notices})


@router.get("/changes")
def changes(service: Shared) -> Json:
    """A number for each topic that rises with its every change, and the work in the background."""
    # In this order, so that work is never seen to have ended before its changes are.
    work, revisions = service.indexing.work(), service.collection.revisions()
    return Json({"work": work, "revisions": revisions, "watched": service.indexing.watched()})


@router.get("/words")
def words() -> Json:
    """How much `POST /api/words` would download."""
    return Json({"download_bytes": bytes_to_download()})


@router.post("/words", response_model=Job, status_code=202)
async def add_words(service: Shared, size: Literal["fast", "best"] = "fast") -> Json:
    """Start adding search by words, as `cbir index --words` does."""
    return Json(service.indexing.add_words(size), 202)


@router.post("/writing", response_model=Job, status_code=202)
async def add_writing(service: Shared) -> Json:
    """Start reading the writing in all pictures, as `cbir index --ocr` does."""
    return Json(service.indexing.add_writing(), 202)
