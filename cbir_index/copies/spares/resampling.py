"""The filters that programs resize with: the usual kernels, and a least-squares fit of others."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import cv2
import numpy as np
from PIL import Image

from cbir_index.arrays import Array, Floats, Pixels
from cbir_index.media.decoders.base import Size

Kernel: TypeAlias = Callable[[Array, Size], Pixels]

_BLURS = 0.5, 1, 2  # in pixels of the coarser picture
_RIDGE = 1e-3  # squared grey levels; keeps a flat picture solvable
_FITTED_PIXELS = 300_000
_BLOCK = 16  # the rows of a block of JPEG or WebP
_BAND_REACH = np.arange(8, 24)  # blocks from the middle row, among which a band's edge is chosen


def _by_pillow(kernel: Image.Resampling, pixels: Pixels, size: Size) -> Pixels:
    return np.asarray(Image.fromarray(pixels).resize(size, kernel))


def _by_opencv(kernel: int, pixels: Pixels, size: Size) -> Array:
    return cv2.resize(pixels, size, interpolation=kernel)


def _halved_first(pixels: Pixels, size: Size) -> Pixels:
    """Resize in two steps. An odd side is rounded up by the first, which stretches the picture."""
    return np.asarray(Image.fromarray(pixels).reduce(2).resize(size, Image.Resampling.LANCZOS))


# Pillow's kernels smooth before they shrink. OpenCV's do not, like those of many phone apps.
_PILLOW = "LANCZOS", "BICUBIC", "BILINEAR", "HAMMING", "BOX", "NEAREST"
_OPENCV = cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_LANCZOS4, cv2.INTER_NEAREST
KERNELS: list[Kernel] = [
    *(partial(_by_pillow, Image.Resampling[name]) for name in _PILLOW),
    *(partial(_by_opencv, kernel) for kernel in _OPENCV),
    _halved_first,
]


def fit_filter(
    resized: Pixels, encoded: Pixels, model: Pixels, zoom: float
) -> tuple[Pixels, float]:
    """`resized` after the shift, stretch and blur that best bring its encoding to the model.

    Also returns the most pixels by which that moves any part. Each of luma and
    the two chromas gets its own, since video tools resize them apart.
    """
    planes, found, wanted = (
        cv2.cvtColor(x, cv2.COLOR_RGB2YCrCb) for x in (resized, encoded, model)
    )
    rows = np.s_[:: 1 + planes[..., 0].size // _FITTED_PIXELS | 1]
    change, weights = np.empty(resized.shape, np.float32), []
    for channel, spread in enumerate((zoom, 2 * zoom, 2 * zoom)):
        terms = _filter_terms(planes[..., channel].astype(np.float32), spread)
        samples = np.stack([term[rows].ravel() for term in terms]).astype(float)
        misfit = (wanted[rows, :, channel].astype(float) - found[rows, :, channel]).ravel()
        normal = np.einsum("in,jn", samples, samples) + _RIDGE * len(misfit) * np.eye(len(terms))
        weights.append(np.linalg.solve(normal, np.einsum("in,n", samples, misfit)))
        change[..., channel] = sum(x * y for x, y in zip(weights[-1].tolist(), terms, strict=True))
    change[..., 1:] += 0.5  # OpenCV's zero of chroma
    fitted = cv2.add(resized, cv2.cvtColor(change, cv2.COLOR_YCrCb2RGB), dtype=cv2.CV_8U)
    return np.asarray(fitted), np.abs(weights[0][:4]).reshape(2, 2).sum(axis=0).max()


def _filter_terms(plane: Floats, spread: float) -> list[Array]:
    """How a plane changes under a small shift and stretch along each axis, and under each blur."""
    across, down = (cv2.Sobel(plane, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in plane.shape)
    blurs = (cv2.GaussianBlur(plane, (0, 0), sigma * spread) - plane for sigma in _BLURS)
    return [across, down, across * x, down * y[:, None], *blurs]


def middle_rows(model: Array, other: Array) -> tuple[Array, Array]:
    """The same band of two sizes of a picture. It starts on a block of the model."""
    if len(model) <= 2 * _BLOCK * (_BAND_REACH[-1] + 1):
        return model, other
    edges = _BLOCK * (len(model) // (2 * _BLOCK) + np.outer([-1, 1], _BAND_REACH))
    there = edges * len(other) / len(model)
    nearest = [0, 1], np.abs(there - there.round()).argmin(axis=1)  # to whole rows of the other
    return model[slice(*edges[nearest])], other[slice(*there[nearest].round().astype(int))]
