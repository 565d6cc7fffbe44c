"""Histograms of oriented gradients (Dalal and Triggs, 2005)."""

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Pixels, unit_length

DIRECTIONS = 9

# Chosen on the `objects` photos and caltech25.
_CELL_SIDE = 16
_SURROUNDINGS = (25, 25)  # an edge counts by its strength beside those within these pixels
_NOISE = 20.0  # in Sobel's units
_BLUR = 0.7  # in half cells
_NEXT_DIRECTION = 0.25
# Even clutter resembles every object somewhat, so most of what the cells share is taken away.
_SHARED = 0.7


def hog(pixels: Pixels, size: int) -> Floats:
    """A unit vector with the directions of each cell of a size × size grid, row by row."""
    side = size * _CELL_SIDE
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA)
    slopes = cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    strength, angle = cv2.cartToPolar(*slopes)
    strength = strength / (cv2.blur(strength, _SURROUNDINGS) + _NOISE)
    direction = np.rint(angle * (DIRECTIONS / np.pi)).astype(int) % DIRECTIONS
    halves = np.arange(side) * 2 // _CELL_SIDE
    bins = (halves[:, None] * 2 * size + halves) * DIRECTIONS + direction
    sums = np.bincount(bins.ravel(), strength.ravel(), 4 * size * size * DIRECTIONS)
    fine = cv2.GaussianBlur(sums.reshape(2 * size, 2 * size, DIRECTIONS), (0, 0), _BLUR)
    cells = fine.reshape(size, 2, size, 2, DIRECTIONS).sum(axis=(1, 3)).reshape(-1, DIRECTIONS)
    cells = np.sqrt(cells + _NEXT_DIRECTION * (np.roll(cells, 1, 1) + np.roll(cells, -1, 1)))
    cells -= _SHARED * cells.mean(axis=0) + (1 - _SHARED) * cells.mean()
    return unit_length(cells.ravel()).astype(np.float32)


def flipped_order(size: int) -> Array:
    """The order of a HOG's numbers that flips it from left to right."""
    places = np.arange(size * size * DIRECTIONS).reshape(size, size, DIRECTIONS)
    return places[:, ::-1, -np.arange(DIRECTIONS)].ravel()
