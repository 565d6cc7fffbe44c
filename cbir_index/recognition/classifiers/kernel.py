"""The Gaussian kernel, and the choice of its centres.

Its scores fade to 0 far from every example, which lets a recognizer say "none of these".
"""

from typing import TypeAlias

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Ints

State: TypeAlias = dict[str, Array]  # a fitted recognizer, as it is stored

MAX_SAMPLES = 2400  # that a fit learns from, which keeps it to about a second


class GaussianKernel:
    """The similarity of any rows to some centres: e to the minus squared distance."""

    def __init__(self, centres: Floats) -> None:
        self._doubled, self._squares = np.ascontiguousarray(2 * centres.T), _squares(centres)

    def __call__(self, rows: Floats) -> Floats:
        return self._unscaled(rows) * np.exp(-self._squares) * np.exp(-_squares(rows))[:, None]

    def weighted(self, rows: Floats, weights: Floats) -> Floats:
        """The same as `self(rows) @ weights`, with fewer passes over the large matrix."""
        scaled = weights * np.exp(-self._squares)[:, None]
        return (self._unscaled(rows) @ scaled) * np.exp(-_squares(rows))[:, None]

    def _unscaled(self, rows: Floats) -> Floats:
        """Rows are short, so this cannot overflow. OpenCV is four times as fast at it as NumPy."""
        products = rows @ self._doubled
        return cv2.exp(products, products) if products.size else products  # type: ignore[return-value]


def evenly(count: int, wanted: int) -> Ints:
    """Up to `wanted` positions, spread over `count`."""
    wanted = min(count, wanted)
    return (2 * np.arange(wanted) + 1) * count // (2 * max(wanted, 1))


def fair_shares(labels: Ints, budget: int) -> Ints:
    """The rows to keep when only `budget` fit: the labels with the most give theirs up first."""
    values, counts = np.unique(labels, return_counts=True)
    limits = np.arange(1, counts.max() + 1)
    limit = max(1, int((np.minimum(counts, limits[:, None]).sum(axis=1) <= budget).sum()))
    rows = [np.flatnonzero(labels == value) for value in values]
    return np.sort(np.concatenate([own[evenly(len(own), limit)] for own in rows]))


def _squares(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)
