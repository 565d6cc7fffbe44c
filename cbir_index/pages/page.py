"""Renders the Jinja templates, which lie beside the code that fills them and extend `base.html`."""

import base64
from collections.abc import Sequence
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from cbir_index.errors import ImageError
from cbir_index.export import HTML_SUFFIXES, short_text, text_output
from cbir_index.images.decode import load_picture
from cbir_index.images.encode import encode_jpeg
from cbir_index.media.source import ImageSource, PathLike
from cbir_index.records import Box
from cbir_index.text import printable
from cbir_index.workers.pools import thread_map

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
    """Fill a template, which is named by its path in the package, such as "pages/notebook.html"."""
    return _TEMPLATES.get_template(template).render(values)


def write_page(path: PathLike, template: str, **values: object) -> None:
    with text_output(path, *HTML_SUFFIXES) as file:
        file.writelines(_TEMPLATES.get_template(template).generate(values))


def _with_thumbnails(cards: Sequence[Card], side: int) -> list[tuple[Card, _Thumbnail]]:
    return list(zip(cards, thread_map(lambda card: _thumbnail(card, side), cards), strict=True))


def _thumbnail(card: Card, side: int) -> _Thumbnail:
    try:
        picture = load_picture(card.image, side=side, box=card.box, at=card.at, previews=True)
        jpeg = encode_jpeg(picture.pixels)
    except ImageError as error:
        return _Thumbnail(None, error.reason)
    return _Thumbnail("data:image/jpeg;base64," + base64.b64encode(jpeg).decode())


def _shown(value: object) -> object:
    """A value as text. A file's name may hold control characters and bytes that are not UTF-8."""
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
