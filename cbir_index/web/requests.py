"""The parts of a request that several routes take."""

from typing import Annotated, TypeAlias

from fastapi import Depends, Request
from pydantic import BaseModel, BeforeValidator, ConfigDict

from cbir_index.errors import UsageError


class StrictModel(BaseModel):
    """Refuses an option that HTTP does not offer, such as `where`, rather than ignoring it."""

    model_config = ConfigDict(extra="forbid")


async def _image_body(request: Request) -> bytes:
    if request.headers.get("content-type", "").startswith(("multipart/", "application/json")):
        raise UsageError("the body must be an image's bytes, as from `curl --data-binary @FILE`")
    return await request.body()


ImageBody: TypeAlias = Annotated[bytes, Depends(_image_body)]
Reference: TypeAlias = Annotated[str, BeforeValidator(str)]  # In JSON, an id may be a number.
