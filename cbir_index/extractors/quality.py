"""How blurred and how empty a picture is, from its pixels alone."""

from collections.abc import Sequence

import numpy as np

from cbir_index.arrays import Array, Floats, Pixels
from cbir_index.extractors.extractor import Columns, Extractor, Item

SOFTNESS_AND_CONTRAST = "softness_and_contrast"
_SIDE = 384  # Blur is judged at about the size of a preview.

# A Gaussian blur of 1.2 pixels reaches this, and under 1% of the photos in four public sets do.
BLURRED_FROM = 0.48
BLANK_BELOW = 20  # levels of 255: sensor noise stays under it, and a photo of fog does not

_SMOOTHING = 2.0  # pixels
_STEEPEST_SHARE = 0.005
# Along stripes nothing changes, which is not motion blur.
_LEAST_SLOPE_SHARE = 0.15


def measure_quality(pixels: Pixels) -> tuple[float, float]:
    """A picture's softness, and its contrast: the widest range of any channel, without noise.

    Softness is the share of the steepest slopes that survives blurring, in the worst direction:
    0.2 for sharp edges, and near 1 where further blurring changes nothing.
    So it does not depend on exposure, a sharp subject may have a blurred background, and camera
    shake counts although it leaves one direction sharp.
    """
    import cv2

    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    before, after = _steepest(grey), _steepest(cv2.GaussianBlur(grey, (0, 0), _SMOOTHING))
    telling = before > _LEAST_SLOPE_SHARE * before.max()
    softness = np.max(after[telling] / before[telling], initial=0)
    contrast = max(np.ptp(cv2.blur(plane, (7, 7))) for plane in cv2.split(pixels))
    return min(float(softness), 1), float(contrast)


def _steepest(grey: Array) -> Floats:
    """The mean of the steepest slopes across, down and along both diagonals."""
    if min(grey.shape) < 2:
        return np.zeros(4)
    # Every other row is enough.
    here, right, below, across = grey[:-1:2, :-1], grey[:-1:2, 1:], grey[1::2, :-1], grey[1::2, 1:]
    pairs = (here, right), (here, below), (here, across), (right, below)
    count = max(1, round(_STEEPEST_SHARE * here.size))
    slopes = (np.abs(first - second).ravel() for first, second in pairs)
    return np.array([np.partition(each, -count)[-count:].mean() for each in slopes])


def _describe(items: Sequence[Item]) -> Columns:
    return {SOFTNESS_AND_CONTRAST: np.array([measure_quality(item.pixels) for item in items])}


QUALITY = Extractor("quality", 1, (SOFTNESS_AND_CONTRAST,), _describe, _SIDE, on_demand=True)
