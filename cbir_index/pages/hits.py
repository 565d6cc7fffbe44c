"""Searches and their hits as thumbnails: on a page, or in a notebook."""

import os
from collections.abc import Sequence

from cbir_index.export import short_text
from cbir_index.media.source import ImageSource, PathLike, path_of
from cbir_index.pages.gallery import Section, notebook_html, write_gallery
from cbir_index.pages.page import Card
from cbir_index.records import Box, Hit, SearchResult

_MOST_ATTACHED = 6  # columns in a caption
_MOST_IN_A_BATCH = 3000  # thumbnails


def write_contact_sheet(
    path: PathLike,
    result: SearchResult,
    queries: Sequence[ImageSource] = (),
    box: Box | None = None,
) -> None:
    cards = [Card(each, os.path.basename(path_of(each) or "query"), box=box) for each in queries]
    hits = [_card(hit, measures=True) for hit in result.hits]
    sections = [Section("Query", cards, len(cards))] if cards else []
    sections.append(Section(f"{len(hits)} hits", hits, len(hits)))
    notes = [result.query] if result.query and (result.method == "words" or not cards) else []
    write_gallery(path, "Search results", sections, [*notes, _about(result), *result.notices])


def write_batch_sheet(path: PathLike, results: Sequence[SearchResult]) -> None:
    longest = 1 + max((len(each.hits) for each in results), default=0)
    shown = results[: max(1, _MOST_IN_A_BATCH // longest)]
    notes = [f"The first {len(shown):,} of {len(results):,} queries."] * (len(shown) < len(results))
    write_gallery(path, "Search results", [_section(each) for each in shown], notes)


def results_html(results: Sequence[SearchResult]) -> str:
    return notebook_html([_section(each) for each in results])


def hit_html(hit: Hit) -> str:
    return notebook_html([Section("Hit", [_card(hit, measures=True)], 1)])


def _section(result: SearchResult) -> Section:
    cards = (
        [Card(result.query, "Query")] if os.path.isfile(result.query) and not result.error else []
    )
    cards += [_card(hit, measures=False) for hit in result.hits]
    note = result.error or " ".join([_about(result), *result.notices])
    return Section(result.query or "Hits", cards, len(cards), note)


def _about(result: SearchResult) -> str:
    recorded = f"search {result.search_id}" if result.search_id else "not recorded"
    return f"Method {result.method}, {recorded}."


def _card(hit: Hit, *, measures: bool) -> Card:
    folder, name = os.path.split(hit.path)
    lines = [hit.copy] if hit.copy else []
    if hit.missing:
        lines.append("missing")
    if hit.likely is False:
        lines.append("less likely")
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
    return Card(hit.path, f"#{hit.rank} {name}", [*lines, place], at=hit.at)
