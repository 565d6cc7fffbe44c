"""A search's options over HTTP, to those of `Collection.search` and back from the log."""

from contextlib import suppress
from typing import Any, get_type_hints

from pydantic import Field, create_model

from cbir_index.arguments import as_list
from cbir_index.browsing.recorded import RecordedImage, RecordedSearch
from cbir_index.errors import ImageError, UsageError
from cbir_index.search.request import OPTIONS, Request, Texts
from cbir_index.web.requests import StrictModel
from cbir_index.web.service import UPLOAD, Service

_LOCAL = {"images", "under", "in_folder", "where"}  # A request names no path, and brings no SQL.
_MOST_HITS = 1000
_FRAME_SIDE = 400  # as on the page's cards, so that it is already kept


class _WebOptions(StrictModel):
    """The options that HTTP spells in its own way, or limits."""

    image: list[str] = Field([], max_length=100)
    at: float | None = Field(None, ge=0, allow_inf_nan=False)
    box: str | None = Field(None, pattern=r"^(-?[0-9]{1,9},){3}-?[0-9]{1,9}$")
    text: list[str] = Field([], max_length=20)
    not_text: list[str] = Field([], max_length=20)
    sketch: str | None = None
    vector: str | None = None
    k: int = OPTIONS["k"].default
    refine: str | None = None
    folder: list[str] = Field([])

    def keywords(self, service: Service, body: bytes) -> dict[str, Any]:
        collection = service.collection
        images = [*map(service.picture, self.image), *([body] if body else [])]
        if self.k > _MOST_HITS and not (self.refine and collection.count_hits(self.refine)):
            raise UsageError(f"`k` is at most {_MOST_HITS:,}, unless `refine` names filters alone")
        if self.at is not None:
            if len(images) != 1 or self.box:
                raise UsageError("`at` takes one video, and no box")
            with suppress(ImageError):  # With its drive away, its stored first frame serves.
                images = [collection.thumbnail(images[0], side=_FRAME_SIDE, at=self.at)]
        folders = [collection.folder(each).path for each in self.folder]
        return self.model_dump(exclude={"image", "at", "folder"}) | {
            "images": images,
            "sketch": self.sketch and service.source(self.sketch),
            "box": self.box and tuple(map(int, self.box.split(","))),
            "vector": self.vector and self.vector.split(","),
            "under": folders if all(folders) else [],  # The one above all drives has no path.
        }


def _field(name: str) -> Any:
    """The type and default of an option in a query string. The library parses any text."""
    kind = get_type_hints(Request)[name]
    plain: dict[object, Any] = {each: each for each in (bool, int | None, float | None)}
    plain[Texts] = list[str] | None
    return plain.get(kind, str | None), OPTIONS[name].default


_SHARED = {
    name: _field(name) for name in OPTIONS if name not in {*_LOCAL, *_WebOptions.model_fields}
}
SearchOptions: Any = create_model("SearchOptions", __base__=_WebOptions, **_SHARED)


def options_of(service: Service, search: RecordedSearch) -> dict[str, Any]:
    """The options that would run a logged search anew, and notices of what they cannot say."""
    query, filters = search.query, search.query.filters
    folders = {each.path: each.folder_id for each in service.collection.folders()}
    several = {
        "image": [*map(_reference, query.images)],
        "sketch": [*map(_reference, filter(None, [query.sketch]))],
        "text": query.text,
        "not_text": query.not_text,
        "folder": [folders.get(path) for path in filters.get("under", ())],
        "has": filters.get("has", ()),
    }
    box = query.images[0].box if query.images else None
    options = {name: each for name, each in search.options.items() if name not in _LOCAL}
    options |= {name: each[0] for name, each in several.items() if each} | {
        "box": box,
        "method": search.method if search.method in service.collection.info().methods else None,
    }
    notices = [
        f"this search had {len(each)} values of `{name}`, and only the first is shown"
        for name, each in several.items()
        if len(each) > 1
    ]
    notices += [f"this search was also limited by `{x}`" for x in as_list(filters.get("where"))]
    spelled = {name: _spelled(each) for name, each in options.items() if each is not None}
    return {"options": spelled, "notices": notices}


def _spelled(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else ",".join(map(str, as_list(value)))


def _reference(image: RecordedImage) -> str:
    """An image outside the collection was perhaps an upload, which the server may still hold."""
    return str(image.image_id or UPLOAD + image.content_hash)
