"""Renders the Jinja templates, which lie beside the code that fills them and extend `base.html`."""

import base64
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from cbir_index.errors import ImageError
from cbir_index.export import HTML_SUFFIXES, output_file, short_text
from cbir_index.images.decode import load_picture
from cbir_index.images.encode import encode_jpeg
from cbir_index.media.source import ImageSource, PathLike
from cbir_index.records import Box
from cbir_index.text import printable

THUMBNAIL_SIDE = 320


class Card(NamedTuple):
    """A thumbnail with a caption, for the `grid` macro of `parts.html`."""

    image: ImageSource
    title: str
    lines: Sequence[str] = ()
    box: Box | None = None
    at: float | None = None  # seconds into a video


class _Thumbnail(NamedTuple):
    url: str | None
    problem: str | None = None


def render(template: str, **values: object) -> str:
    """`template` is a path inside the package, such as "copies/page.html"."""
    return _TEMPLATES.get_template(template).render(values)


def write_page(path: PathLike, template: str, **values: object) -> None:
    with output_file(path, *HTML_SUFFIXES) as draft, open(draft, "w", encoding="utf-8") as file:
        file.writelines(_TEMPLATES.get_template(template).generate(values))


def _with_thumbnails(cards: Sequence[Card], side: int) -> list[tuple[Card, _Thumbnail]]:
    with ThreadPoolExecutor() as threads:
        thumbnails = threads.map(lambda card: _thumbnail(card, side), cards)
        return list(zip(cards, thumbnails, strict=True))


def _thumbnail(card: Card, side: int) -> _Thumbnail:
    try:
        picture = load_picture(card.image, side=side, box=card.box, at=card.at, previews=True)
        jpeg = encode_jpeg(picture.pixels)
    except ImageError as error:
        return _Thumbnail(None, error.reason)
    return _Thumbnail("data:image/jpeg;base64," + base64.b64encode(jpeg).decode())


def _shown(value: object) -> object:
    """A file's name may hold control characters, and bytes that are not UTF-8."""
    return value if isinstance(value, Markup) else printable(str(value))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("cbir_index", ""),
    autoescape=True,
    finalize=_shown,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    with_thumbnails=_with_thumbnails,
    short=short_text,
    thousands="{:,}".format,
)
_TEMPLATES.globals.update(THUMBNAIL_SIDE=THUMBNAIL_SIDE)
