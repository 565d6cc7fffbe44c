"""Making a picture again the way that another was made: the same size, filter and compression."""

import io
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, TypeAlias

import cv2
import numpy as np
from PIL import Image

from cbir_index.arrays import Array, Pixels
from cbir_index.copies.spares.inventory import Coding
from cbir_index.copies.spares.resampling import KERNELS, fit_filter, middle_rows

Codec: TypeAlias = Callable[[Pixels], Pixels]

# libwebp's qualities, and the size of a usual photo at each, over that at its default.
_WEBP_QUALITIES = 0, 30, 50, 75, 80, 85, 90, 95, 100
_WEBP_SIZES = 0.15, 0.58, 0.78, 1, 1.2, 1.45, 1.87, 2.7, 3.7
_WEBP_DEFAULT, _WEBP_TRIES = 75, 3
_NEARLY_EXACT = 0.3  # the misfit, as a share of the difference that compression explains
_OFF_GRID = np.s_[3:-3, 3:-3]  # takes a picture off the blocks of JPEG and WebP
_TRUNCATION = 2  # grey levels that ffmpeg loses on its way from a JPEG through RGB to WebP
_FLAT = 0.01  # squared grey levels; a picture with less curvature shows no blur
_ROUNDING = 0.3  # grey levels that any picture loses to whole numbers


class Reencoding:
    """`source` as `resized` to the model's size, and as `pixels` with its compression too."""

    def __init__(self, model: Pixels, coding: Coding, source: Pixels) -> None:
        self.model, self._coding, self._source = model, coding, source
        self.move = 0.0  # the pixels by which a fitted filter shifts the source
        same_size = source.shape == model.shape
        self.resized = source if same_size else _by_nearest_kernel(source, model, coding)
        self._codec, self.pixels = _encoded_like(self.resized, coding)
        self._known_kernel = self.is_nearly_exact
        if not same_size and not self._known_kernel:
            self._refine(zoom=max(1, len(model) / len(source)))

    def _refine(self, zoom: float) -> None:
        """Allow for a filter that is none of the known kernels, if that fits better."""
        resized, move = fit_filter(self.resized, self.pixels, self.model, zoom)
        if is_lossy_webp(self._coding):
            lost = np.subtract(*(_grey(x).mean() for x in (self.pixels, self.model)))
            resized = resized - np.minimum(resized, round(np.clip(lost, 0, _TRUNCATION)))
        codec, pixels = _encoded_like(resized, self._coding)
        if distance(self.model, pixels) < distance(self.model, self.pixels):
            self.resized, self.pixels, self._codec, self.move = resized, pixels, codec, move

    @property
    def is_nearly_exact(self) -> bool:
        misfit, difference = (distance(self.model, x) for x in (self.pixels, self.resized))
        return misfit <= _NEARLY_EXACT * difference

    @property
    def residual(self) -> float:
        """How far the model is from the source, over what compression loses: 1 for a real copy."""
        return _luma_error(self.model, self.resized) / self._usual_loss

    @property
    def grid_loss(self) -> float:
        """The loss on the model's blocks, over that off them: under 1 if the source bears them."""
        return _luma_error(self.pixels, self.resized) / self._usual_loss

    def blur(self) -> float:
        """Half the variance by which an unknown filter blurs more than Lanczos, or less."""
        if self._known_kernel:
            return 0
        sharp = KERNELS[0](_grey(self._source), self.model.shape[1::-1]).astype(np.float32)
        uncompressed = (
            _grey(self.model).astype(np.float32) - _grey(self.pixels) + _grey(self.resized)
        )
        # Smoothed, so that aliasing has no say.
        change, slope = (
            cv2.GaussianBlur(x, (0, 0), 1)[_OFF_GRID].ravel()
            for x in (uncompressed - sharp, cv2.Laplacian(sharp, -1))
        )
        return float(np.mean(change * slope) / (np.mean(slope * slope) + _FLAT))

    @cached_property
    def _usual_loss(self) -> float:
        shifted = self.resized[_OFF_GRID].copy()
        return _luma_error(self._codec(shifted), shifted)


def distance(one: Array, other: Array) -> float:
    """The root of the mean squared difference."""
    return float(cv2.norm(one, other, cv2.NORM_L2)) / float(one.size) ** 0.5


def _luma_error(one: Pixels, other: Pixels) -> float:
    return float(np.hypot(distance(_grey(one), _grey(other)), _ROUNDING))


def _grey(pixels: Pixels) -> Array:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _by_nearest_kernel(source: Pixels, model: Pixels, coding: Coding) -> Pixels:
    """The source at the model's size, by the kernel that comes closest once it is compressed."""
    size = model.shape[1], model.shape[0]
    wanted = _grey(model)
    if is_lossy_webp(coding):  # Too slow to try with each, so its loss is given back instead.
        usual = KERNELS[1](source, size)
        loss = _grey(usual).astype(int) - _grey(_encoded_like(usual, coding)[1])
        wanted, coding = (wanted + loss).clip(0, 255).astype(np.uint8), Coding()
    wanted, grey = middle_rows(wanted, _grey(source))
    tries = (_encoded_like(kernel(grey, (size[0], len(wanted))), coding)[1] for kernel in KERNELS)
    return KERNELS[np.argmin([distance(each, wanted) for each in tries])](source, size)


def is_lossy_webp(coding: Coding) -> bool:
    return coding.format == "WEBP" and not coding.lossless


def _encoded_like(pixels: Pixels, coding: Coding) -> tuple[Codec, Pixels]:
    """The codec that a file was saved with, and these pixels after it. Only JPEG and WebP lose."""
    if coding.tables:
        options: Any = {"qtables": [*coding.tables.values()], "subsampling": coding.subsampling}
        codec: Codec = partial(_round_trip, format="JPEG", **options)
        return codec, codec(pixels)
    if not is_lossy_webp(coding):
        return np.asarray, pixels
    guess = _WEBP_DEFAULT
    for _ in range(_WEBP_TRIES):  # WebP does not state its quality, so go by the size.
        saved = _encode(pixels, format="WEBP", quality=(quality := guess))
        wanted = np.interp(quality, _WEBP_QUALITIES, _WEBP_SIZES) * coding.size / len(saved)
        if (guess := round(np.interp(wanted, _WEBP_SIZES, _WEBP_QUALITIES))) == quality:
            break
    return partial(_round_trip, format="WEBP", quality=quality), _decode(saved)


def _round_trip(pixels: Pixels, **options: Any) -> Pixels:
    return _decode(_encode(pixels, **options))


def _encode(pixels: Pixels, **options: Any) -> bytes:
    Image.fromarray(pixels).save(saved := io.BytesIO(), **options)
    return saved.getvalue()


def _decode(saved: bytes) -> Pixels:
    return np.asarray(Image.open(io.BytesIO(saved)))
