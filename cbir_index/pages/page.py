"""The parts that all pages share. Every piece of a user's text passes through `text`."""

import base64
import html
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from cbir_index.errors import ImageError
from cbir_index.export import HTML_SUFFIXES, output_file
from cbir_index.images.decode import load_picture
from cbir_index.images.encode import encode_jpeg
from cbir_index.media.source import ImageSource, PathLike
from cbir_index.records import Box
from cbir_index.text import printable

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Card(NamedTuple):
    image: ImageSource
    title: str
    lines: Sequence[str] = ()
    box: Box | None = None


def text(value: object) -> str:
    return html.escape(printable(str(value)))


def card_grid(cards: Sequence[Card]) -> str:
    """Thumbnails with captions."""
    with ThreadPoolExecutor() as threads:
        return f'<div class="grid">{"".join(threads.map(_figure, cards))}</div>'


def _figure(card: Card) -> str:
    try:
        thumbnail = encode_jpeg(load_picture(card.image, side=320, box=card.box).pixels)
        source = "data:image/jpeg;base64," + base64.b64encode(thumbnail).decode()
        picture = f'<img src="{source}" alt="{text(card.title)}">'
    except ImageError as error:
        picture = f'<div class="missing">{text(error.reason)}</div>'
    lines = "".join(f"<span>{text(line)}</span>" for line in card.lines)
    return f"<figure>{picture}<figcaption><b>{text(card.title)}</b>{lines}</figcaption></figure>"


def write_page(path: PathLike, title: str, body: Iterable[str]) -> None:
    """`title` is text, and `body` is pieces of HTML."""
    style = (Path(__file__).parent / "style.css").read_text(encoding="utf-8")
    with output_file(path, *HTML_SUFFIXES) as draft, open(draft, "w", encoding="utf-8") as file:
        file.write(
            '<!doctype html><html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
            f"<title>{text(title)}</title><style>{style}</style><h1>{text(title)}</h1>"
        )
        file.writelines(body)
