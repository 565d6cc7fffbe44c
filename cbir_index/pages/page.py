"""Renders the Jinja templates, which lie beside the code that fills them and extend `base.html`."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import jinja2
import numpy as np
from markupsafe import Markup

from cbir_index.arrays import Pixels
from cbir_index.errors import ImageError
from cbir_index.export import HTML_SUFFIXES, short_text, text_output
from cbir_index.images.decode import Picture, load_picture
from cbir_index.images.encode import encode_jpeg
from cbir_index.media.source import ImageSource, PathLike, path_of
from cbir_index.records import Box
from cbir_index.text import printable
from cbir_index.workers.pools import thread_map

THUMBNAIL_SIDE = 320
_OUTLINE = ((0, 0, 0), 4), ((255, 214, 10), 2)  # colors and widths that show on any picture


class Card(NamedTuple):
    """A thumbnail with a caption, for the `grid` macro of `parts.html`."""

    image: ImageSource
    title: str
    lines: Sequence[str] = ()
    box: Box | None = None  # the part to show
    at: float | None = None  # seconds into a video
    outline: Box | None = None  # drawn on the whole picture

    @property
    def address(self) -> str | None:
        """That of the original file, and in a video, of the moment."""
        moment = "" if self.at is None else f"#t={self.at:g}"
        return (path := path_of(self.image)) and Path(path).as_uri() + moment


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
        jpeg = encode_jpeg(_outlined(picture, card.outline) if card.outline else picture.pixels)
    except ImageError as error:
        return _Thumbnail(None, error.reason)
    return _Thumbnail("data:image/jpeg;base64," + base64.b64encode(jpeg).decode())


def _outlined(picture: Picture, box: Box) -> Pixels:
    """The pixels with a box drawn into them, since some notebooks strip styles."""
    pixels = picture.pixels.copy()
    size = np.array(pixels.shape[1::-1])
    corners = np.cumsum(np.reshape(box, (2, 2)), axis=0) * size / (picture.width, picture.height)
    start, end = np.rint(corners).clip(1, size - 2).astype(int).tolist()
    for color, width in _OUTLINE:
        cv2.rectangle(pixels, start, end, color, width)
    return pixels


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
