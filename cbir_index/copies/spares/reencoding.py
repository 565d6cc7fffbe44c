"""Making a copy the way that another was made: the same size, kernel and compression."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import cv2
import numpy as np
from PIL import Image

from cbir_index.arrays import Array, Pixels
from cbir_index.copies.spares.inventory import Coding
from cbir_index.media.decoders.base import Orientation, Size

Kernel: TypeAlias = Callable[[Array, Size], Pixels]

_WEBP_QUALITIES = 95, 88, 80, 70, 55


def _by_pillow(kernel: Image.Resampling, pixels: Pixels, size: Size) -> Pixels:
    return np.asarray(Image.fromarray(pixels).resize(size, kernel))


def _by_opencv(kernel: int, pixels: Pixels, size: Size) -> Array:
    return cv2.resize(pixels, size, interpolation=kernel)


# Pillow's kernels smooth before they shrink. OpenCV's do not, like those of many phone apps.
KERNELS: list[Kernel] = [
    *(partial(_by_pillow, Image.Resampling[x]) for x in ("LANCZOS", "BICUBIC", "BILINEAR", "BOX")),
    *(
        partial(_by_opencv, x)
        for x in (cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_NEAREST_EXACT)
    ),
]


def distance(one: Array, other: Array) -> float:
    """The root of the mean squared difference."""
    return float(cv2.norm(one, other, cv2.NORM_L2)) / float(one.size) ** 0.5


def resized_like(pixels: Pixels, model: Pixels, coding: Coding) -> Pixels:
    """At the model's size, by the kernel that comes closest to it once it is compressed."""
    if pixels.shape == model.shape:
        return pixels
    size = model.shape[1], model.shape[0]
    grey, wanted = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (pixels, model))
    coding = coding if coding.tables else Coding()  # Others take too long to try with each.
    best = min(KERNELS, key=lambda kernel: distance(compressed(kernel(grey, size), coding), wanted))
    return best(pixels, size)


def as_stored(pixels: Pixels, turn: Orientation) -> Pixels:
    """Upright pixels as they lie in a file, where the blocks of its compression start."""
    flipped = pixels[:: -1 if turn.down else 1, :: -1 if turn.across else 1]
    return np.ascontiguousarray(flipped.swapaxes(0, 1) if turn.transposed else flipped)


def as_upright(pixels: Pixels, turn: Orientation) -> Pixels:
    turned = pixels.swapaxes(0, 1) if turn.transposed else pixels
    return np.ascontiguousarray(turned[:: -1 if turn.down else 1, :: -1 if turn.across else 1])


def compressed(pixels: Pixels, coding: Coding) -> Pixels:
    """After saving as that file was saved. Formats other than JPEG and WebP lose nothing here."""
    if coding.tables:
        options = {"qtables": [*coding.tables.values()], "subsampling": coding.subsampling}
        saved = _saved(as_stored(pixels, coding.turn), "JPEG", **options)
    elif coding.format == "WEBP" and not coding.lossless:
        for quality in _WEBP_QUALITIES:  # WebP does not state its own, so go by the size.
            if len(saved := _saved(pixels, "WEBP", quality=quality)) < 1.05 * coding.size:
                break
    else:
        return pixels
    mode = cv2.IMREAD_COLOR_RGB if pixels.ndim == 3 else cv2.IMREAD_GRAYSCALE
    decoded = cv2.imdecode(np.frombuffer(saved, np.uint8), mode)
    return as_upright(np.asarray(decoded), coding.turn)


def _saved(pixels: Pixels, kind: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind, **options)
    return buffer.getvalue()
