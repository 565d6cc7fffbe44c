"""Teaching labels, and seeing what they find."""

from typing import Annotated, Any

from anyio.to_thread import run_sync
from fastapi import APIRouter, Query, Response
from pydantic import Field, StrictInt

from cbir_index.errors import NotFoundError, UsageError
from cbir_index.recognition.results import Label, Recognition, TaughtExample
from cbir_index.records import Box
from cbir_index.web.jobs import Job
from cbir_index.web.replies import Json
from cbir_index.web.requests import ImageBody, Reference, StrictModel
from cbir_index.web.service import Service, Shared

router = APIRouter()


class TeachOptions(StrictModel):
    kind: str
    label: str
    image: Reference
    at: float | None = Field(None, ge=0, allow_inf_nan=False)
    boxes: list[Box] = Field([], max_length=100)


class Forgetting(StrictModel):
    label: str | None = None
    kind: str | None = None
    example: StrictInt | None = None


class RecognizeOptions(StrictModel):
    image: str | None = None
    at: float | None = Field(None, ge=0, allow_inf_nan=False)
    method: str | None = None
    grid: int | None = None
    min_probability: float | None = None


@router.get("/labels", response_model=list[Label])
def labels(service: Shared) -> Json:
    """What has been taught."""
    return Json(service.collection.labels())


@router.get("/examples", response_model=list[TaughtExample])
def examples(service: Shared) -> Json:
    """The examples of every label."""
    return Json(service.collection.examples())


@router.get("/examples/{example_id}/picture", response_class=Response)
def example_picture(service: Shared, example_id: int) -> Response:
    """The small copy that an example keeps of its whole picture."""
    return Response(service.collection.example_picture(example_id), media_type="image/png")


@router.post("/teach")
async def teach(service: Shared, asked: TeachOptions) -> Json:
    """Add each box, or the whole image, as an example, and start labelling the collection."""

    def work() -> dict[str, Any]:
        source, boxes = service.frame(asked.image, asked.at), asked.boxes
        report = service.collection.teach(asked.kind, asked.label, source, box=boxes, defer=True)
        return {name: getattr(report, name) for name in ("added", "unchanged", "notices")}

    return Json(await run_sync(work) | {"job_id": _start_labelling(service).job_id})


@router.post("/forget")
async def forget(service: Shared, which: Forgetting) -> Json:
    """Drop a label or one example, and start labelling the collection anew."""
    report = await run_sync(lambda: service.collection.forget(**which.model_dump(), defer=True))
    return Json({"removed": report.removed, "job_id": _start_labelling(service).job_id})


@router.post("/examples/{example_id}/remove")
async def remove_example(service: Shared, example_id: int) -> Json:
    """Drop one example. The server holds it in memory, so that it can be restored."""
    service.removed[example_id] = await run_sync(service.collection.take_example, example_id)
    return Json({"job_id": _start_labelling(service).job_id})


@router.post("/examples/{example_id}/restore")
async def restore_example(service: Shared, example_id: int) -> Json:
    """Teach a removed example again."""
    if (example := service.removed.get(example_id)) is None:
        raise NotFoundError("the server no longer has that example; teach it again")
    await run_sync(service.collection.restore_example, example)
    return Json({"job_id": _start_labelling(service).job_id})


@router.post("/findings", response_model=Job, status_code=202)
async def findings(service: Shared) -> Json:
    """Start labelling the images that wait for it. The result is a list of notices."""
    return Json(_start_labelling(service), 202)


@router.post("/recognize", response_model=Recognition)
def recognize(
    service: Shared, options: Annotated[RecognizeOptions, Query()], body: ImageBody
) -> Json:
    """The concepts and objects in the body's image, or in one given by id."""
    if bool(body) == (options.image is not None):
        raise UsageError("give one image: its bytes as the body, or its id as `image`")
    source = body or service.frame(str(options.image), options.at)
    return Json(service.collection.recognize(source, **options.model_dump(exclude={"image", "at"})))


def _start_labelling(service: Service) -> Job:
    return service.jobs.start("findings", service.collection.update_findings)
