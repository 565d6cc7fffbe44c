"""The contact sheets of `cbir search --html`."""

import os
from collections.abc import Sequence

from cbir_index.media.source import ImageSource, PathLike, path_of
from cbir_index.pages.gallery import Section, write_gallery
from cbir_index.pages.page import Card
from cbir_index.records import Box
from cbir_index.search.results import SearchResult, hit_card, result_notes, result_section

_MOST_IN_A_BATCH = 3000  # thumbnails


def write_contact_sheet(
    path: PathLike,
    result: SearchResult,
    queries: Sequence[ImageSource] = (),
    box: Box | None = None,
) -> None:
    cards = [Card(each, os.path.basename(path_of(each) or "query"), box=box) for each in queries]
    hits = [hit_card(hit, measures=True) for hit in result.hits]
    sections = [Section("Query", cards, len(cards))] if cards else []
    sections.append(Section(f"{len(hits)} hits", hits, len(hits)))
    notes = (
        [result.query]
        if result.query and (result.method in ("words", "hybrid") or not cards)
        else []
    )
    write_gallery(path, "Search results", sections, [*notes, *result_notes(result)])


def write_batch_sheet(path: PathLike, results: Sequence[SearchResult]) -> None:
    longest = 1 + max((len(each.hits) for each in results), default=0)
    shown = results[: max(1, _MOST_IN_A_BATCH // longest)]
    notes = [f"The first {len(shown):,} of {len(results):,} queries."] * (len(shown) < len(results))
    write_gallery(path, "Search results", [result_section(each) for each in shown], notes)
