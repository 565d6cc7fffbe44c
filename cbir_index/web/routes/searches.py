"""Searching, marking hits, and reading a search back."""

import asyncio
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, Query
from pydantic import Field, StrictInt

from cbir_index.browsing.recorded import Explanation, RecordedSearch
from cbir_index.formulas.retrieval import MIN_SHAPE
from cbir_index.records import Box, Judgment, SearchResult
from cbir_index.web.replies import Json
from cbir_index.web.requests import ImageBody, Options
from cbir_index.web.service import Shared

router = APIRouter()


class SearchOptions(Options):
    image: list[str] = Field([], max_length=100)
    k: int = Field(20, le=1000)
    method: str | None = None
    box: str | None = Field(None, pattern=r"^(-?[0-9]{1,9},){3}-?[0-9]{1,9}$")
    folder: list[str] = Field([])
    has: list[str] = Field([])
    shape: str = "matched"
    min_shape: float = MIN_SHAPE
    exhaustive: bool = False
    copies: bool = False
    refine: str | None = None
    feedback: bool = True
    record: bool = True


class Marking(Options):
    ranks: list[StrictInt]
    undo: bool = False


@router.post("/search", response_model=SearchResult)
async def search(
    service: Shared, options: Annotated[SearchOptions, Query()], body: ImageBody
) -> Json:
    """Search for the body's image, for images given by id, or by label."""

    def work() -> SearchResult:
        collection = service.collection
        return collection.search(
            [*map(service.source, options.image), *([body] if body else [])],
            box=_box(options.box),
            under=[collection.folder(each).path for each in options.folder],
            **options.model_dump(exclude={"image", "box", "folder"}),
        )

    if options.copies or options.exhaustive or options.has:  # These may take long.
        return Json(await run_sync(work))
    return Json(await asyncio.wrap_future(service.searching.submit(work)))


@router.get("/searches/{search_id}", response_model=RecordedSearch)
def recorded(service: Shared, search_id: str) -> Json:
    """The hits and marks of an earlier search."""
    return Json(service.collection.recorded_search(search_id))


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
    """Why this hit: its edge map and color histogram beside the query's."""
    return Json(service.collection.explain(search_id, rank))


def _box(text: str | None) -> Box | None:
    if text is None:
        return None
    x, y, width, height = map(int, text.split(","))
    return x, y, width, height
