"""Random projection and scalar quantization: unit vectors as a few bytes, at like distances.

The projections are not fitted, so a stored row stays valid as a collection grows.
"""

from functools import cache

import numpy as np

from cbir_index.arrays import Array, Floats

_SEED = 1
_REACH = 5.0  # standard deviations of a projected number that fit into a byte
_LAB_STEP = 0.55  # mean colors stay within ±70


def project(vectors: Floats, width: int) -> Array:
    """Unit vectors as `width` bytes each. Vectors of length 0 stay so."""
    if not vectors.shape[-1]:
        return vectors.astype(np.int8)
    return to_bytes(vectors @ _projection(vectors.shape[-1], width))


def to_bytes(vectors: Floats) -> Array:
    return _rounded(vectors / _step(vectors.shape[-1]))


def color_bytes(lab: Floats) -> Array:
    return _rounded(lab / _LAB_STEP)


def scales(width: int, weight: float) -> Floats:
    """Factors that turn bytes back into a vector whose squared distances count `weight` times."""
    return np.full(width, _step(width) * weight**0.5, np.float32)


def color_scales(unit: float) -> Floats:
    """As `scales`, where a step of `unit` in Lab is to make a distance of 1."""
    return np.full(3, _LAB_STEP / unit, np.float32)


def _step(width: int) -> float:
    return _REACH / max(width, 1) ** 0.5 / 127


def _rounded(values: Floats) -> Array:
    return np.rint(values).clip(-127, 127).astype(np.int8)


@cache
def _projection(length: int, width: int) -> Floats:
    # NumPy promises that RandomState, unlike its newer generators, never changes its numbers.
    noise = np.random.RandomState(_SEED).normal(size=(max(length, width), min(length, width)))
    # Orthonormal columns, many times sooner than by a QR decomposition.
    basis = noise @ np.linalg.inv(np.linalg.cholesky(noise.T @ noise)).T
    return (basis * (length / width) ** 0.5 if length > width else basis.T).astype(np.float32)
