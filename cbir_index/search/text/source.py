"""How a source of searchable text is declared."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store

PICTURE_TRUST = 0.7  # of a picture that likely shows what was typed, on the scale of `trust`


class Line(NamedTuple):
    """One text of an item. A phrase is found only within one, and a hit takes its box and time."""

    row: int  # of the item in the snapshot
    text: str
    box: Sequence[float] | None = None  # x, y, w and h, as fractions of the picture
    at: float | None = None  # seconds into a video


class TextSource(NamedTuple):
    """Text that the search box finds. `collection.py` lists them all."""

    name: str  # of its table: letters only
    matched: str  # what a hit says
    # From 0 to 1. Below `PICTURE_TRUST`, its hits follow the pictures that likely show the words,
    # and `without` does not heed it.
    trust: float
    # For each row of the snapshot, a number that changes with its texts; 0 if it has none.
    stamps: Callable[[Store, Snapshot], Ints]
    lines: Callable[[Store, Snapshot, Ints], Iterable[Line]]  # of these rows, in their order
    topics: Sequence[str] = ()  # of the state, if its texts change without the index
    # More spellings of a folded word, such as misreadings. It is given the word, and a function
    # that returns the source's words which hold a part of three letters or more.
    misspellings: Callable[[str, Callable[[str], list[str]]], Iterable[str]] | None = None


def written(column: str) -> Callable[[Store, Snapshot], Ints]:
    """The `stamps` of texts that come from an extractor's column."""

    def stamps(_: Store, snapshot: Snapshot) -> Ints:
        table = snapshot.table(column)
        return (table.of_items("written").astype(np.int64) + 1) * (table.of_items("rows") > 0)

    return stamps
