"""Names for the array types that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Pixels: TypeAlias = NDArray[np.uint8]  # height × width × RGB, or one grey plane
Mask: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]


def unit_length(vectors: Floats) -> Floats:
    """Scale the last axis to length 1. Zero vectors stay zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def distinct(*parts: Ints) -> Ints:
    """The values of all parts, sorted. Plain `np.unique` imports `numpy.ma`, which takes 10 ms."""
    return np.unique(np.concatenate(parts), return_index=True)[0]


def spread_ranges(first: Ints, last: Ints) -> tuple[Ints, Ints]:
    """All positions in the ranges `first[i]:last[i]`, each beside its `i`."""
    lengths = last - first
    owners = np.repeat(np.arange(len(first)), lengths)
    return owners, np.arange(len(owners)) + (last - np.cumsum(lengths))[owners]
