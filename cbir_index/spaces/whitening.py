"""Partial PCA whitening, fitted on the collection that it serves."""

from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Floats, unit_length

MIN_SAMPLE = 32
_SPARE_DIRECTIONS = 64
_POWER_STEPS = 4
_ROWS_AT_ONCE = 2048


class Whitening(NamedTuple):
    """An empty `matrix` keeps the plain features, for a collection too small to fit."""

    mean: Floats
    matrix: Floats

    def apply(self, features: Array) -> Floats:
        """Unit vectors whose inner product is the similarity."""
        centred = features.astype(np.float32)
        centred -= self.mean
        return unit_length(centred @ self.matrix if self.matrix.size else centred)


def fit_whitening(
    sample: Array, *, dimensions: int, strength: float, blocks: Array | None = None
) -> Whitening:
    """Keep the main directions, and divide each by its deviation to the power `strength`.

    `blocks` gives the sizes of runs of features that are first scaled to equal total variance.
    """
    count, width = sample.shape
    if count < MIN_SAMPLE:
        return Whitening(np.zeros(width, np.float32), np.empty((0, 0), np.float32))
    mean = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
    dimensions = min(dimensions, count - 1, width)
    find = _among_rows if count < width else _among_columns
    variances, directions = find(sample, mean, blocks, dimensions)
    matrix = directions / _deviations(variances) ** strength
    return Whitening(mean, np.ascontiguousarray(matrix, np.float32))


def _among_columns(
    sample: Array, mean: Floats, blocks: Array | None, count: int
) -> tuple[Floats, Floats]:
    """The main variances and directions, from the covariance."""
    covariance = np.zeros((len(mean), len(mean)), np.float32)
    for start in range(0, len(sample), _ROWS_AT_ONCE):
        centred = sample[start : start + _ROWS_AT_ONCE].astype(np.float32)
        centred -= mean
        covariance += centred.T @ centred
    scale = _scale(covariance.diagonal(), blocks)
    covariance *= scale
    covariance *= scale[:, None]
    variances, directions = _main_directions(covariance, count)
    return variances, scale[:, None] * directions


def _among_rows(
    sample: Array, mean: Floats, blocks: Array | None, count: int
) -> tuple[Floats, Floats]:
    """The same from the rows' inner products, which are fewer in a small collection."""
    centred = sample.astype(np.float32) - mean
    scale = _scale(np.square(centred).sum(axis=0), blocks)
    centred *= scale
    variances, weights = _main_directions(centred @ centred.T, count)
    return variances, scale[:, None] * (centred.T @ weights) / _deviations(variances)


def _scale(variances: Floats, blocks: Array | None) -> Floats:
    if blocks is None:
        return np.ones(len(variances), np.float32)
    totals = np.add.reduceat(variances, np.cumsum(blocks) - blocks)
    # The floor keeps a block that hardly varies, as color does in scans, from being blown up.
    return np.repeat(np.maximum(totals, 0.05 * totals.mean() + 1e-9) ** -0.5, blocks)


def _deviations(variances: Floats) -> Floats:
    return np.sqrt(np.maximum(variances, 1e-4 * variances.max() + 1e-12))


def _main_directions(products: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenpairs by subspace iteration, several times faster than finding all."""
    shape = len(products), min(count + _SPARE_DIRECTIONS, len(products))
    basis = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(products @ basis)[0]
    variances, rotation = np.linalg.eigh(basis.T @ products @ basis)
    return variances[::-1][:count], basis @ rotation[:, ::-1][:, :count]
