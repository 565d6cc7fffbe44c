"""Groups of duplicates as one page."""

import os
from collections.abc import Sequence

from cbir_index.copies.records import DuplicateGroup
from cbir_index.media.source import PathLike
from cbir_index.pages.page import Card, write_page


def summary(groups: Sequence[DuplicateGroup]) -> str:
    if not groups:
        return "No duplicates were found."
    freeable = sum(group.freeable_bytes for group in groups)
    count = "1 group" if len(groups) == 1 else f"{len(groups):,} groups"
    return f"{count}. Keeping only the first of each would free {freeable:,} bytes."


def write_duplicates_page(path: PathLike, groups: Sequence[DuplicateGroup]) -> None:
    cards = [[_card(each, best=each == group.paths[0]) for each in group.paths] for group in groups]
    pairs = zip(groups, cards, strict=True)
    write_page(path, "copies/page.html", summary=summary(groups), groups=pairs)


def _card(path: str, *, best: bool) -> Card:
    folder, name = os.path.split(path)
    return Card(path, name, ["best copy", folder] if best else [folder])
