"""The features of one picture, as they are stored."""

import struct
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Floats

GRID = 6  # cells a side, as in the semantic paper

ModelOutput = tuple[Floats, Floats | None]  # a vector, and rows × columns patch features if any
# Features of length 0 let `classic` take the same path as `learned`.
NO_MODEL: ModelOutput = np.zeros(0, np.float32), None

_SIZES = struct.Struct("<3i")  # the number of regions, and the widths of a region and of a cell


class RegionFeatures(NamedTuple):
    """The features of one picture, a byte a number. `cells.py` and `regions.py` lay them out."""

    cells: Array  # a row for each cell of the grid
    regions: Array  # a row for the foreground, then one for each of its parts if it has several
    context: Array  # the picture as a whole
    boxes: Array  # of the regions
    size: Array  # the width and height of the full-size image, which the boxes are in

    def packed(self) -> bytes:
        numbers = np.r_[self.size, self.boxes.ravel()].astype("<i4")
        parts = numbers, self.cells, self.regions, self.context
        sizes = _SIZES.pack(*self.regions.shape, self.cells.shape[1])
        return b"".join([sizes, *(part.tobytes() for part in parts)])

    @classmethod
    def unpacked(cls, data: bytes) -> "RegionFeatures":
        count, region_width, cell_width = _SIZES.unpack_from(data)
        numbers = np.frombuffer(data, "<i4", 2 + 4 * count, _SIZES.size)
        rows = np.frombuffer(data, np.int8, offset=_SIZES.size + numbers.nbytes)
        first = GRID**2 * cell_width
        last = first + count * region_width
        cells, regions = rows[:first].reshape(-1, cell_width), rows[first:last].reshape(count, -1)
        return cls(cells, regions, rows[last:], numbers[2:].reshape(count, 4), numbers[:2])
