"""Headed groups of thumbnails, as a page or as a notebook's output."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple

from cbir_index.media.source import PathLike
from cbir_index.pages.page import Card, render, write_page
from cbir_index.records import Results, Row

_MOST_IN_A_NOTEBOOK = 120  # thumbnails, all of which are saved in the notebook's file
_MOST_SECTIONS_IN_A_NOTEBOOK = 20


class Section(NamedTuple):
    """A heading over `cards`, which are the first of `total` images."""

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


@dataclass(frozen=True)
class Gallery(Generic[Row]):
    """How a kind of result is shown as thumbnails."""

    title: str
    sections: Callable[[Sequence[Row]], list[Section]]

    def show(self, rows: Iterable[Row], notices: list[str], page: PathLike | None) -> Results[Row]:
        """The rows as a list that a notebook can draw. They are also written to `page`, if any."""
        results = Results(rows, notices, self._in_notebook)
        if page:
            write_gallery(page, self.title, self.sections(results), notices)
        return results

    def _in_notebook(self, rows: Sequence[Row]) -> str:
        return notebook_html(self.sections(rows))
