"""Groups of duplicates as rows and as one line."""

from collections.abc import Sequence
from typing import Any

from cbir_index.copies.records import DuplicateGroup, counted
from cbir_index.records import Results

COLUMNS = (
    *("group", "kind", "best", "freeable_bytes", "path"),
    *("relation", "reason", "width", "height", "bytes", "taken_at", "spare_of"),
)


def rows_of(groups: Sequence[DuplicateGroup]) -> list[dict[str, Any]]:
    """One for each file. A group's freeable bytes stand on its first row."""
    return [
        {"group": number, "kind": group.kind}
        | {"freeable_bytes": None if place else group.freeable_bytes}
        | vars(file)
        for number, group in enumerate(groups, start=1)
        for place, file in enumerate(group.files)
    ]


def summary(groups: Results[DuplicateGroup]) -> str:
    if not groups and groups.notices:
        return "The files that could be checked have no copies."
    if not groups:
        return "No duplicates were found."
    spares = sum(not file.best for group in groups for file in group.files)
    if not spares:
        return f"{counted(len(groups), 'group')}, and every file in them is worth keeping."
    freeable = counted(sum(group.freeable_bytes for group in groups), "byte")
    return (
        f"{counted(len(groups), 'group')}. "
        f"Removing {counted(spares, 'spare')} would free {freeable}."
    )
