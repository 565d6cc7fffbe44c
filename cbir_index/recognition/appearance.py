"""All that the fitted recognizers see of a picture: its histograms and a model's features."""

from dataclasses import dataclass

import numpy as np

from cbir_index.arrays import Array, Floats, Pixels, unit_length
from cbir_index.recognition.example import coverage
from cbir_index.recognition.histograms import pixel_codes


@dataclass(frozen=True)
class Embedding:
    """A model's unit vectors for a picture and for its rows × columns patches."""

    vector: Floats
    patches: Floats

    @classmethod
    def of(cls, vector: Floats, patches: Floats | None) -> "Embedding":
        """A model that has no patch features sees the picture as one patch."""
        return cls(vector, vector[None, None] if patches is None else unit_length(patches))

    @property
    def local(self) -> "Embedding":
        """This, unless it is one patch, which cannot tell one part of a picture from another."""
        return NO_MODEL if self.patches.shape[:2] == (1, 1) else self

    def within(self, weights: Array) -> Floats:
        """The mean feature under a mask or map of any size."""
        shares = coverage(weights, *self.patches.shape[:2])
        return unit_length(np.tensordot(shares, self.patches, 2))

    def grid(self, size: int) -> Floats:
        """The mean feature of each cell of a size × size grid, row by row."""
        down, across = (_overlaps(size, length) for length in self.patches.shape[:2])
        cells = across @ np.tensordot(down, self.patches, 1)
        return unit_length(cells.reshape(size * size, self.patches.shape[2]))


# Features of length 0 let `classic` take the same path as `learned`.
NO_MODEL = Embedding(np.zeros(0, np.float32), np.zeros((1, 1, 0), np.float32))


class Appearance:
    def __init__(self, pixels: Pixels, embedding: Embedding) -> None:
        self.pixels = pixels
        self.codes = pixel_codes(pixels)
        self.overall = self.codes.grid(1)[0]
        self.embedding = embedding


def _overlaps(cells: int, patches: int) -> Floats:
    """How much of each cell, along one axis, each patch covers."""
    cell, patch = np.arange(cells)[:, None] * patches, np.arange(patches) * cells
    shared = np.minimum(cell + patches, patch + cells) - np.maximum(cell, patch)
    return np.maximum(shared, 0).astype(np.float32)
