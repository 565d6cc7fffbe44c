"""Headed groups of thumbnails, as a page or as a notebook's output."""

from collections.abc import Sequence
from typing import NamedTuple

from cbir_index.media.source import PathLike
from cbir_index.pages.page import Card, render, write_page

_MOST_IN_A_NOTEBOOK = 120  # thumbnails, all of which are saved in the notebook's file
_MOST_SECTIONS_IN_A_NOTEBOOK = 20


class Section(NamedTuple):
    """`cards` are the first of `total` images."""

    title: str
    cards: Sequence[Card]
    total: int
    note: str = ""


def write_gallery(
    path: PathLike, title: str, sections: Sequence[Section], notes: Sequence[str] = ()
) -> None:
    write_page(path, "pages/gallery.html", heading=title, sections=sections, notes=notes)


def notebook_html(sections: Sequence[Section]) -> str:
    shown = sections[:_MOST_SECTIONS_IN_A_NOTEBOOK]
    room = _MOST_IN_A_NOTEBOOK // max(1, len(shown))
    shown = [each._replace(cards=each.cards[:room]) for each in shown]
    return render("pages/notebook.html", sections=shown, more=len(sections) - len(shown))
