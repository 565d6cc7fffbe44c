"""A search's query and hits as one page."""

import os
from collections.abc import Sequence

from cbir_index.media.source import ImageSource, PathLike, path_of
from cbir_index.pages.page import Card, write_page
from cbir_index.records import Box, Hit, SearchResult


def write_contact_sheet(
    path: PathLike,
    result: SearchResult,
    queries: Sequence[ImageSource] = (),
    box: Box | None = None,
) -> None:
    write_page(
        path,
        "search/page.html",
        result=result,
        queries=[
            Card(each, os.path.basename(path_of(each) or "query"), box=box) for each in queries
        ],
        hits=[_card(hit) for hit in result.hits],
    )


def _card(hit: Hit) -> Card:
    lines = [hit.copy] if hit.copy else []
    lines += [f"score {hit.score:.3f}", f"selection rate {hit.selection_rate:.0%}"]
    if hit.shape_agreement is not None:
        lines.append(f"shape agreement {hit.shape_agreement:.0%}")
        lines.append(f"color distance {hit.color_distance:,.0f}")
    folder, name = os.path.split(hit.path)
    return Card(hit.path, f"#{hit.rank} {name}", [*lines, folder])
