"""Results and failures as JSON."""

import json
import re
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from cbir_index import errors
from cbir_index.export import plain
from cbir_index.text import encodable

_ODD_BYTE = re.compile("[\udc80-\udcff]")
# The first that fits applies. A plain `CbirError` asks what the collection is not ready for.
_STATUSES = {
    errors.UsageError: 400,
    errors.NotFoundError: 404,
    errors.ImageError: 422,
    errors.BusyError: 503,
    errors.DamageError: 500,
    errors.StorageError: 500,
    errors.ModelError: 500,
    errors.CbirError: 409,
}


class Json(Response):
    """A reply in strict JSON, which spells out the bytes of a file name that are not UTF-8."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        text = json.dumps(plain(content), ensure_ascii=False, separators=(",", ":"))
        text = _ODD_BYTE.sub(lambda odd: "\\" + encodable(odd[0]), text)
        return text.encode(errors="backslashreplace")


def failure(status: int, message: str) -> Json:
    return Json({"error": message}, status)


def explain_failures(app: FastAPI) -> None:
    """Make every failure `{"error": one line}`."""

    @app.exception_handler(errors.CbirError)
    async def ours(request: Request, error: errors.CbirError) -> Json:
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return failure(status, str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Json:
        first = error.errors()[0]
        name = ".".join(part for part in first["loc"][1:] if isinstance(part, str))
        return failure(400, f"{name or 'the JSON body'}: {first['msg']}")

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Json:
        return Json({"error": error.detail}, error.status_code, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def abandoned(request: Request, error: ClientDisconnect) -> Json:
        return failure(400, "the upload was cut short; send it again")

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> Json:
        return failure(500, f"unexpected {type(error).__name__}; the server's terminal shows where")
