"""Compact features: all that `classic` and `learned` need of a picture, whatever gets taught."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints
from cbir_index.recognition.options import GRID

BACKGROUND_PICTURES = 256  # of the collection, against which labels are fitted

_SIZES = struct.Struct("<3i")  # the number of regions, and the widths of a region and of a cell


class Looks(NamedTuple):
    """The features of one picture, a byte a number. `cells` and `regions` lay out the rows."""

    cells: Array  # a row for each cell of the grid
    regions: Array  # a row for the figure, then one for each of its parts if it has several
    setting: Array  # the picture as a whole
    boxes: Array  # of the regions
    size: Array  # the width and height of the full-size image, which the boxes are in

    def packed(self) -> bytes:
        numbers = np.r_[self.size, self.boxes.ravel()].astype("<i4")
        parts = numbers, self.cells, self.regions, self.setting
        sizes = _SIZES.pack(*self.regions.shape, self.cells.shape[1])
        return b"".join([sizes, *(part.tobytes() for part in parts)])

    @classmethod
    def unpacked(cls, data: bytes) -> "Looks":
        count, region_width, cell_width = _SIZES.unpack_from(data)
        numbers = np.frombuffer(data, "<i4", 2 + 4 * count, _SIZES.size)
        rows = np.frombuffer(data, np.int8, offset=_SIZES.size + numbers.nbytes)
        first = GRID**2 * cell_width
        last = first + count * region_width
        cells, regions = rows[:first].reshape(-1, cell_width), rows[first:last].reshape(count, -1)
        return cls(cells, regions, rows[last:], numbers[2:].reshape(count, 4), numbers[:2])


class Lesson(NamedTuple):
    """The features of one example."""

    rows: Array  # of the taught region, and of its cells or its figure
    places: Array  # a concept: each row's height in the frame; an object: its share of each cell
    picture: Looks
    alone: bool  # it has no surroundings: a swatch or a cut-out
    outlined: bool  # by a box, a mask or transparency

    def packed(self) -> tuple[bytes, int, bytes, bytes, bool, bool]:
        rows, places = self.rows.tobytes(), self.places.astype("<f4").tobytes()
        return rows, len(self.rows), places, self.picture.packed(), self.alone, self.outlined

    @classmethod
    def unpacked(
        cls, rows: bytes, count: int, places: bytes, picture: bytes, alone: int, outlined: int
    ) -> "Lesson":
        arrays = np.frombuffer(rows, np.int8).reshape(count, -1), np.frombuffer(places, "<f4")
        return cls(*arrays, Looks.unpacked(picture), bool(alone), bool(outlined))


class Course(NamedTuple):
    """All that the recognizer of one kind is fitted to."""

    labels: Sequence[str]
    lessons: Sequence[Lesson]
    pictures: Sequence[str]  # the same for lessons from the same picture
    background: Sequence[Looks] = ()
    marks: Sequence[tuple[Looks, str, bool]] = ()  # a picture, a label, and whether it has that

    def label_numbers(self) -> tuple[Array, Ints]:
        """The labels in sorted order, and each lesson's position among them."""
        return np.unique(self.labels, return_inverse=True)

    def picture_numbers(self) -> Ints:
        return np.unique(self.pictures, return_inverse=True)[1]
