"""A picture made ready for describing any region of it: its pixel codes and a model's output."""

import numpy as np

from cbir_index.arrays import Array, Floats, Pixels, unit_length
from cbir_index.extractors.region_features.histograms import pixel_codes
from cbir_index.extractors.region_features.masks import coverage
from cbir_index.extractors.region_features.record import ModelOutput


class Patches:
    """A model's unit vectors for the rows × columns patches of a picture."""

    def __init__(self, vectors: Floats) -> None:
        self._vectors = vectors

    def within(self, weights: Array) -> Floats:
        """The mean feature under a mask or map of any size."""
        shares = coverage(weights, *self._vectors.shape[:2])
        return unit_length(np.tensordot(shares, self._vectors, 2))

    def grid(self, size: int) -> Floats:
        """The mean feature of each cell of a size × size grid, row by row."""
        down, across = (_overlaps(size, length) for length in self._vectors.shape[:2])
        cells = across @ np.tensordot(down, self._vectors, 1)
        return unit_length(cells.reshape(size * size, self._vectors.shape[2]))


class Appearance:
    """A picture's pixels, their codes and its patches. Without patch features it is one patch."""

    def __init__(self, pixels: Pixels, output: ModelOutput) -> None:
        self.pixels, self.codes = pixels, pixel_codes(pixels)
        self.vector, given = output
        patches = self.vector[None, None] if given is None else unit_length(given)
        self.patches = Patches(patches)
        # One patch cannot tell one cell from another.
        self.cell_patches = Patches(patches[..., :0] if patches.shape[:2] == (1, 1) else patches)


def _overlaps(cells: int, patches: int) -> Floats:
    """How much of each cell, along one axis, each patch covers."""
    cell, patch = np.arange(cells)[:, None] * patches, np.arange(patches) * cells
    shared = np.minimum(cell + patches, patch + cells) - np.maximum(cell, patch)
    return np.maximum(shared, 0).astype(np.float32)
