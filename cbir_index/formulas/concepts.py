"""Sahmsujjoha and Bhuiyan, "A Content-Based Image Retrieval Semantic Model for Shaped and Unshaped
Objects", section III: scene concepts. docs/semantic-paper.md states each reading.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

import cv2
import numpy as np

from cbir_index.arrays import Floats, Mask, Pixels

_HSI_BINS = np.array([36, 32, 16])


def grid_cells(shape: tuple[int, ...], size: int) -> list[tuple[slice, slice]]:
    """Fig. 2: the rows and columns of each cell of a size × size grid, row by row."""
    rows, columns = (
        [slice(*ends) for ends in pairwise(step * length // size for step in range(size + 1))]
        for length in shape[:2]
    )
    return [(row, column) for row in rows for column in columns]


def channel_bins(pixels: Pixels, *, colors: str = "rgb") -> Pixels:
    """Table IV: each pixel's three histogram bins in `rgb`, `hsi` or `grey`.

    Grey fills all three channels, so that distances have one range in every system.

    >>> channel_bins(np.array([[[0, 0, 255]]], np.uint8), colors="hsi").tolist()
    [[[24, 31, 5]]]
    """
    if colors == "rgb":
        return pixels
    if colors == "grey":
        return np.dstack([cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.uint8)] * 3)
    red, green, blue = channels = np.moveaxis(pixels, -1, 0).astype(np.float64)
    intensity = channels.mean(axis=0)
    hue = np.arctan2(np.sqrt(3) * (green - blue), 2 * red - green - blue) / (2 * np.pi) % 1
    saturation = (intensity - channels.min(axis=0)) / np.maximum(intensity, 1e-9)
    # The pure colors lie on bin borders, where rounding error must not decide.
    bins = np.stack([hue, saturation, intensity / 255], axis=-1) * _HSI_BINS + 1e-9
    return np.minimum(bins, _HSI_BINS - 1).astype(np.uint8)


def channel_histograms(bins: Pixels, mask: Mask | None = None) -> Floats:
    """The three 256-bin histograms of Eqs. 1 and 8, end to end, as fractions of the pixels."""
    chosen = None if mask is None else np.ascontiguousarray(mask).view(np.uint8)
    counts = [cv2.calcHist([bins], [channel], chosen, [256], [0, 256]) for channel in range(3)]
    return np.concatenate(counts).ravel() / counts[0].sum()


def dissimilarity(histograms: Floats, learned: Floats) -> Floats:
    """D (Eq. 1) and F (Eq. 8): the sum of absolute differences, from 0 to 6.

    >>> black, white = (channel_histograms(np.full((2, 2, 3), v, np.uint8)) for v in (0, 255))
    >>> float(dissimilarity(black, white))
    6.0
    """
    return np.abs(learned - histograms).sum(axis=-1)


def overall_dissimilarity(ascending: Floats, examples: int) -> Floats:
    """Eq. 2: OD = D₁ − Σᵢ₌₂ 3 / (N + (Dᵢ − D₁) N), over the last axis, with N = `examples`.

    >>> round(float(overall_dissimilarity(np.array([0.45, 2.56, 3.45, 3.55, 4.56]), 50)), 2)
    0.39
    """
    gaps = ascending[..., 1:] - ascending[..., :1]
    return ascending[..., 0] - (3 / (examples + gaps * examples)).sum(axis=-1)


def neighbour_sums(grid: Floats) -> Floats:
    """The sum over each cell's up to eight neighbours, for a rows × columns × concepts array."""
    padded = np.pad(grid, ((1, 1), (1, 1), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(0, 1))
    return windows.sum(axis=(-2, -1)) - grid


def regional_dissimilarity(overall: Floats, neighbour_sum: Floats) -> Floats:
    """Eq. 3: RD = OD − 16 / (16 + 16 Σ OD). The sum is clamped at 0, short of the pole at −1.

    >>> round(float(regional_dissimilarity(np.array(0.86), np.array(18.92))), 4)
    0.8098
    """
    return overall - 16 / (16 + 16 * np.maximum(neighbour_sum, 0))


def concept_percentages(cells: Iterable[str | None]) -> dict[str, float]:
    """Eq. 4: each concept's share of the known cells, in percent, largest first.

    >>> concept_percentages(["sea", None, "sky", "sea", "sea"])
    {'sea': 75.0, 'sky': 25.0}
    """
    counts = Counter(sorted(label for label in cells if label is not None))
    return {label: 100 * count / counts.total() for label, count in counts.most_common()}
