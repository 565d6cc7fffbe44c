"""Groups of duplicates as one page."""

import os

from cbir_index.copies.listing import summary
from cbir_index.copies.records import DuplicateFile, DuplicateGroup
from cbir_index.media.source import PathLike
from cbir_index.pages.page import Card, write_page
from cbir_index.records import Results


def write_duplicates_page(path: PathLike, groups: Results[DuplicateGroup]) -> None:
    lines = [summary(groups), *groups.notices]
    cards = [(group, [_card(file) for file in group.files]) for group in groups]
    write_page(path, "copies/page.html", lines=lines, groups=cards)


def _card(file: DuplicateFile) -> Card:
    folder, name = os.path.split(file.path)
    lines = [
        f"{'Keep' if file.best else 'Spare'} · {file.relation}",
        file.reason,
        f"{file.width} × {file.height} · {file.bytes:,} bytes",
        str(file.taken_at or "no date"),
        folder,
    ]
    return Card(file.path, name, lines)
