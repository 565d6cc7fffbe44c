"""What a search returns, and how a notebook shows it. The fields are the keys of JSON output."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import TYPE_CHECKING, Any

from cbir_index.export import short_text
from cbir_index.records import Box

if TYPE_CHECKING:  # Drawing loads Jinja and the decoders.
    from cbir_index.pages.gallery import Section
    from cbir_index.pages.page import Card

_MOST_ATTACHED = 6  # columns in a caption


@dataclass(frozen=True)
class Hit:
    """A found file. The two measures of the paper are None without a query image."""

    rank: int
    path: str
    score: float
    shape_agreement: float | None
    color_distance: float | None
    selection_rate: float
    image_id: int
    copy: str | None = None  # with `copies=True`: what kind of copy the hit is
    box: Box | None = None  # where a crop, or the best row of the image, lies in it
    similarity: float | None = None  # the plain cosine, before feedback and the graph
    missing: bool = False  # whether the file is not there now
    at: float | None = None  # seconds into a video
    taken_at: datetime | None = None
    width: int = 0
    height: int = 0
    bytes: int = 0
    attached: dict[str, Any] = field(default_factory=dict, hash=False)  # the user's own columns
    likely: bool | None = None  # in a search by words: whether it probably shows what they say
    matched: list[str] = field(default_factory=list, hash=False)  # "picture", "name", "place"...
    content_hash: str = ""  # the same for identical files

    def _repr_html_(self) -> str:
        from cbir_index.pages.gallery import Section, notebook_html

        return notebook_html([Section("Hit", [hit_card(self, measures=True)], 1)])


HIT_FIELDS = frozenset(each.name for each in fields(Hit))


@dataclass(frozen=True)
class Understood:
    """Typed words that were taken as more than words. Giving `text` as `literal=` undoes that."""

    kind: str  # "place", "date", "type" or "not"
    text: str  # as typed
    value: str

    def __str__(self) -> str:
        if self.kind == "not":
            return f'"{self.text}" as something to avoid'
        return f'"{self.text}" as the {self.kind} {self.value}'


@dataclass(frozen=True)
class SearchResult:
    """A search's hits, which it counts and iterates. `search_id` is None if it was not recorded."""

    search_id: str | None
    method: str
    hits: list[Hit]
    notices: list[str]
    query: str = field(default="", compare=False)  # as the log names it
    error: str | None = None  # in a batch: why this query failed
    understood: list[Understood] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.hits)

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def _repr_html_(self) -> str:
        return results_html([self])


def results_html(results: Sequence[SearchResult]) -> str:
    from cbir_index.pages.gallery import notebook_html

    return notebook_html([*map(result_section, results)])


def result_section(result: SearchResult) -> "Section":
    from cbir_index.pages.gallery import Section
    from cbir_index.pages.page import Card

    pictured = os.path.isfile(result.query) and not result.error
    cards = [Card(result.query, "Query")] * pictured + [*map(hit_card, result)]
    note = result.error or " ".join(result_notes(result))
    return Section(result.query or "Hits", cards, len(cards), note)


def result_notes(result: SearchResult) -> list[str]:
    recorded = f"search {result.search_id}" if result.search_id else "not recorded"
    return [f"Method {result.method}, {recorded}.", *understood_notes(result), *result.notices]


def understood_notes(result: SearchResult) -> list[str]:
    return [f"Understood {', '.join(map(str, result.understood))}."] * bool(result.understood)


def hit_card(hit: Hit, *, measures: bool = False) -> "Card":
    from cbir_index.pages.page import Card

    folder, name = os.path.split(hit.path)
    lines = [hit.copy] if hit.copy else []
    if hit.missing:
        lines.append("missing")
    if hit.likely is False:
        lines.append("less likely")
    if set(hit.matched) - {"picture"}:
        lines.append("matched " + ", ".join(hit.matched))
    if hit.at is not None:
        lines.append(f"at {hit.at:.1f} s")
    if hit.similarity is not None:
        lines.append(f"similarity {hit.similarity:.3f}")
    attached = [(key, value) for key, value in hit.attached.items() if value is not None]
    lines += [f"{key}: {short_text(value)}" for key, value in attached[:_MOST_ATTACHED]]
    if measures:
        lines += [f"score {hit.score:.3f}", f"selection rate {hit.selection_rate:.0%}"]
        if hit.shape_agreement is not None:
            lines.append(f"shape agreement {hit.shape_agreement:.0%}")
            lines.append(f"color distance {hit.color_distance:,.0f}")
    place = folder if measures else os.path.basename(folder)
    return Card(hit.path, f"#{hit.rank} {name}", [*lines, place], at=hit.at, outline=hit.box)
