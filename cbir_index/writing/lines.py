"""Reading the stored lines of writing."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Ints
from cbir_index.errors import NotFoundError
from cbir_index.extractors.extractor import BOX
from cbir_index.extractors.writing.extractor import LINE_CONFIDENCE, LINE_TEXT, OCR, WRITING
from cbir_index.media.source import PathLike, absolute
from cbir_index.records import Box
from cbir_index.store.index.snapshot import Snapshot


@dataclass(frozen=True)
class WrittenLine:
    """A line of writing in a picture, or `at` so many seconds into a video."""

    text: str
    confidence: float
    box: Box
    at: float | None = None


class StoredLines(NamedTuple):
    items: Ints  # the row of each line's item
    texts: list[str]
    confidences: Floats
    shares: Floats  # the boxes, as fractions of their pictures

    def boxes(self, snapshot: Snapshot) -> Ints:
        """In pixels of the upright, full-size pictures."""
        entries = snapshot.entries(self.items)
        sizes = np.tile(np.c_[entries["width"], entries["height"]], 2)
        return np.rint(self.shares * sizes).astype(np.int64)

    def times(self, snapshot: Snapshot) -> list[float | None]:
        """Seconds into each line's video."""
        return [None if math.isnan(x) else x for x in snapshot.entries(self.items)["at"].tolist()]


def written_at(snapshot: Snapshot) -> Ints:
    """For each item, the commit that stored its lines; 0 without any, or if reading is off."""
    table = snapshot.table(WRITING)
    has_lines = (table.of_items("rows") > 0) & (OCR in snapshot.manifest.models)
    return table.of_items("written").astype(np.int64) * has_lines


def stored_lines(snapshot: Snapshot, items: Ints) -> StoredLines:
    """The lines of these items, each item's in reading order."""
    table = snapshot.table(WRITING)
    places, rows = table.rows_of(items)
    if not len(rows) or OCR not in snapshot.manifest.models:
        return StoredLines(items[:0], [], np.empty(0), np.empty((0, 4)))
    texts = [each.decode() for each in table.take(LINE_TEXT, rows)]
    confidences = table.take(LINE_CONFIDENCE, rows).astype(float).round(3)
    return StoredLines(items[places], texts, confidences, table.take(BOX, rows))


def writing_in(snapshot: Snapshot, image: int | PathLike) -> list[WrittenLine]:
    """The lines of the indexed file with this id or path."""
    if isinstance(image, int):
        files: Ints = np.flatnonzero(snapshot.with_ids(np.array([image])))
    else:
        files = snapshot.rows_of_paths([absolute(image)])
    if not (files >= 0).any():
        raise NotFoundError(f"the collection has no image {image}; `cbir index` adds images")
    lines = stored_lines(snapshot, snapshot.items_of(files)[1])
    boxes = map(tuple, lines.boxes(snapshot).tolist())
    return [
        *map(WrittenLine, lines.texts, lines.confidences.tolist(), boxes, lines.times(snapshot))
    ]
