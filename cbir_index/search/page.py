"""A search's query and hits as one page."""

import os
from collections.abc import Sequence

from cbir_index.media.source import ImageSource, PathLike, path_of
from cbir_index.pages.page import Card, card_grid, text, write_page
from cbir_index.records import Box, Hit, SearchResult


def write_contact_sheet(
    path: PathLike,
    result: SearchResult,
    queries: Sequence[ImageSource] = (),
    box: Box | None = None,
) -> None:
    recorded = f"search {result.search_id}" if result.search_id else "not recorded"
    body = [f"<p>Method {text(result.method)}, {text(recorded)}.</p>"]
    if queries:
        names = [os.path.basename(path_of(query) or "query") for query in queries]
        cards = [Card(query, name, box=box) for query, name in zip(queries, names, strict=True)]
        body += ["<h2>Query</h2>", card_grid(cards)]
    body += [f"<h2>{len(result.hits)} hits</h2>", card_grid([_card(hit) for hit in result.hits])]
    write_page(path, "Search results", body)


def _card(hit: Hit) -> Card:
    lines = [hit.copy] if hit.copy else []
    lines += [f"score {hit.score:.3f}", f"selection rate {hit.selection_rate:.0%}"]
    if hit.shape_agreement is not None:
        lines.append(f"shape agreement {hit.shape_agreement:.0%}")
        lines.append(f"color distance {hit.color_distance:,.0f}")
    folder, name = os.path.split(hit.path)
    return Card(hit.path, f"#{hit.rank} {name}", [*lines, folder])
