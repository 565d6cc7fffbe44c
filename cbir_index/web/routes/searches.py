"""Searching, marking hits, and reading a search back."""

import asyncio
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, Query, Response
from pydantic import StrictInt

from cbir_index.browsing.recorded import Explanation
from cbir_index.records import Judgment
from cbir_index.search.feedback.marking import Mark
from cbir_index.search.results import SearchResult
from cbir_index.web.replies import Json
from cbir_index.web.requests import ImageBody, StrictModel
from cbir_index.web.search_options import SearchOptions, options_of
from cbir_index.web.service import Shared

router = APIRouter()


class Marking(StrictModel):
    ranks: list[StrictInt]
    undo: bool = False


class Unmarking(StrictModel):
    image: StrictInt


class Opening(StrictModel):
    rank: StrictInt


@router.post("/search", response_model=SearchResult)
async def search(
    service: Shared, options: Annotated[SearchOptions, Query()], body: ImageBody
) -> Json:
    """Search for the body's image, for images given by id, for words, or by filters alone."""

    def work() -> SearchResult:
        return service.collection.search(**options.keywords(service, body))

    if options.copies or options.exhaustive or options.has:  # These may take long.
        return Json(await run_sync(work))
    return Json(await asyncio.wrap_future(service.searching.submit(work)))


@router.get("/searches/{search_id}")
def recorded(service: Shared, search_id: str) -> Json:
    """An earlier search: its query, hits and marks, and the options that would run it anew."""
    search = service.collection.recorded_search(search_id)
    return Json(vars(search) | options_of(service, search))


@router.get("/searches/{search_id}/marks", response_model=list[Mark])
def marks(service: Shared, search_id: str) -> Json:
    """Every mark that stands on this search's query, from whichever search of it."""
    return Json(service.collection.marks_on_query(search_id))


@router.get("/searches/{search_id}/count")
def count(service: Shared, search_id: str) -> Json:
    """How many images pass the filters of a search that has nothing else."""
    return Json({"total": service.collection.count_hits(search_id)})


@router.post("/searches/{search_id}/unmark", status_code=204)
def unmark(service: Shared, search_id: str, which: Unmarking) -> Response:
    """Take back an image's marks in every search of this query."""
    service.collection.unmark(search_id, which.image)
    return Response(status_code=204)


@router.post("/searches/{search_id}/open", status_code=204)
def opened(service: Shared, search_id: str, which: Opening) -> Response:
    """Log that a hit was looked at. That is no mark."""
    service.collection.opened(search_id, which.rank)
    return Response(status_code=204)


@router.post("/searches/{search_id}/select", response_model=list[Judgment])
def select(service: Shared, search_id: str, marking: Marking) -> Json:
    """Mark hits as relevant."""
    return Json(service.collection.select(search_id, marking.ranks, undo=marking.undo))


@router.post("/searches/{search_id}/reject", response_model=list[Judgment])
def reject(service: Shared, search_id: str, marking: Marking) -> Json:
    """Mark hits as not relevant."""
    return Json(service.collection.reject(search_id, marking.ranks, undo=marking.undo))


@router.get("/searches/{search_id}/hits/{rank}", response_model=Explanation)
def explain(service: Shared, search_id: str, rank: int) -> Json:
    """Why this hit: where the query's parts match, and its edges and colors beside theirs."""
    return Json(service.collection.explain(search_id, rank))
