"""Telling pages apart by their writing, down to one digit."""

from collections.abc import Sequence

import cv2
import numpy as np

from cbir_index.arrays import Array, Pixels
from cbir_index.copies.matching.alignment import (
    Overlay,
    Transform,
    is_among,
    is_whole,
    overlay,
    refine,
    shrunk,
)

_THUMBNAIL_SIDE = 640  # the least at which a digit of small print shows

_THUMBNAIL_QUALITY = 92
_BLUR = 0.8  # pixels: evens out the ringing of JPEG, and leaves a stroke
# Shares of the ink's depth. One changed digit reaches 0.4, and other words 1.3. A copy reaches 0.3,
# or 0.9 if it was shrunk without smoothing, but then all of its ink differs nearly as much.
_FAINT, _PLAIN = 0.33, 1.1
_ISOLATED = 2.6  # times what the rest of the ink differs by
_WORD = 17  # pixels a side, within which a block of JPEG spreads its noise
_USUAL_DEPTH = 0.6  # of a word's ink, as a share of its deepest
# The noise in the faint parts of shrunk receipts: times that of their ink, and grey levels.
_NOISE_RATIO, _LEAST_NOISE = 1.2, 4.5


def writing_differs(shared: Overlay) -> bool:
    """Whether some stroke is on only one page, whatever their brightness and contrast."""
    mask = shared.valid.view(np.uint8)
    one, other = (cv2.GaussianBlur(x.astype(np.float32), (5, 5), _BLUR) for x in shared.planes)
    (ground, spread), (other_ground, other_spread) = (
        (each.item() for each in cv2.meanStdDev(plane, mask=mask)) for plane in (one, other)
    )
    gain = spread / (other_spread + 1e-6)
    difference = cv2.absdiff(
        one, cv2.addWeighted(other, gain, other, 0, ground - gain * other_ground)
    )
    ink = cv2.morphologyEx(one, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    samples = np.s_[::3, ::3]
    inked = (ink[samples] > ink.max() / 4) & shared.valid[samples]
    if not inked.any():
        return False
    depth, usual = np.median(ink[samples][inked]), np.percentile(difference[samples][inked], 98)
    limit = min(_PLAIN * depth, max(_FAINT * depth, _ISOLATED * usual))
    if cv2.minMaxLoc(difference, mask)[1] > limit:
        return True
    # Faint print is judged by its own contrast, down to the noise of the page.
    contrast = _USUAL_DEPTH * cv2.dilate(ink, np.ones((_WORD, _WORD), np.uint8)) / depth
    limits = np.maximum(limit * contrast, _NOISE_RATIO * usual + _LEAST_NOISE)
    return bool(np.any((difference > limits) & shared.valid))


def pack_page_thumbnail(pixels: Pixels) -> bytes:
    """A page in about 60 KB, so that most of its pairs need no file read again."""
    grey: Array = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    small = shrunk(grey, _THUMBNAIL_SIDE / max(grey.shape))
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _THUMBNAIL_QUALITY])[1].tobytes()


def unpack_page_thumbnail(packed: bytes) -> Array:
    return np.asarray(cv2.imdecode(np.frombuffer(packed, np.uint8), cv2.IMREAD_GRAYSCALE))


def page_thumbnails_differ(first: Pixels, second: Pixels, transforms: Sequence[Transform]) -> bool:
    """Whether the writing differs under every transform. Most of them are the same one."""
    for number, rough in enumerate(transforms):
        if not is_among(rough, transforms[:number]):
            transform = rough if is_whole(rough) else refine(first, second, rough)
            shared = overlay(first, second, transform)
            if shared is not None and not writing_differs(shared):
                return False
    return True
