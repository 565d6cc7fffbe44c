"""Groups of duplicates as one page."""

import os
from collections.abc import Iterator, Sequence

from cbir_index.copies.records import DuplicateGroup
from cbir_index.media.source import PathLike
from cbir_index.pages.page import Card, card_grid, text, write_page


def summary(groups: Sequence[DuplicateGroup]) -> str:
    if not groups:
        return "No duplicates were found."
    freeable = sum(group.freeable_bytes for group in groups)
    count = "1 group" if len(groups) == 1 else f"{len(groups):,} groups"
    return f"{count}. Keeping only the first of each would free {freeable:,} bytes."


def write_duplicates_page(path: PathLike, groups: Sequence[DuplicateGroup]) -> None:
    write_page(path, "Duplicates", _body(groups))


def _body(groups: Sequence[DuplicateGroup]) -> Iterator[str]:
    yield f"<p>{text(summary(groups))}</p>"
    for number, group in enumerate(groups, start=1):
        yield f"<h2>{number}. {text(group.kind)} · {group.freeable_bytes:,} bytes to free</h2>"
        yield card_grid([_card(each, best=each == group.paths[0]) for each in group.paths])


def _card(path: str, *, best: bool) -> Card:
    folder, name = os.path.split(path)
    return Card(path, name, ["best copy", folder] if best else [folder])
