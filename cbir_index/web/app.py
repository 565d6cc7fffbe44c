"""The ASGI application: the page, the API and the guard around both."""

import logging
import mimetypes
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from cbir_index.errors import CbirError
from cbir_index.media.source import PathLike
from cbir_index.web.access import Access
from cbir_index.web.guard import STATIC, Guard
from cbir_index.web.replies import explain_failures
from cbir_index.web.routes import ROUTERS
from cbir_index.web.service import Service

# Python takes these from the Windows registry, where other programs often spoil them.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(
    collection: PathLike | None = None,
    *,
    token: str | None = None,
    folders: Sequence[PathLike] = (),
) -> FastAPI:
    """An app over an existing collection. Without a token it answers only its own machine.

    While it runs, it indexes and watches `folders`.
    """
    service = Service(collection)
    service.collection.info()  # A missing or damaged collection fails now, not on a request.

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        if folders:
            service.indexing.follow(folders)
        yield
        _close(service)

    app = FastAPI(
        title="cbir-index",
        version=version("cbir-index"),
        lifespan=lifespan,
        openapi_url="/api/openapi.json",
        docs_url=None,  # Both of FastAPI's documentation pages load scripts from a CDN.
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.service = service
    app.state.access = None if token is None else Access(token)
    app.add_middleware(Guard, access=app.state.access)
    explain_failures(app)
    for router in ROUTERS:
        app.include_router(router, prefix="/api")
    for suffix, kind in _TYPES.items():
        mimetypes.add_type(kind, suffix)
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    return app


def _close(service: Service) -> None:
    service.indexing.stop()
    service.jobs.stop()
    service.searching.shutdown()
    with service.collection as collection:
        try:
            notices = collection.flush()
        except CbirError as error:  # Every click is safe in the log either way.
            notices = [str(error)]
    for notice in notices:
        logging.getLogger(__name__).warning(notice)
