"""How large the detector is to see a picture. docs/benchmarks/writing.md has the trials."""

import cv2
import numpy as np

from cbir_index.arrays import Pixels

# The shorter side, in pixels.
_FIRST_LOOK, _LEAST_SIDE, _PHOTO_SIDE = 384, 704, 960
_MOST_ENLARGEMENT = 1.5
_MOST_PIXELS = 32_000_000  # a desktop's screenshot 20 times as long as wide
_LETTER_HEIGHT = 7  # of an "x", from which the detector finds all lines
_LEAST_LETTER = 5  # pixels; smaller marks are dots and specks
_CONTRAST = 48  # levels of 255, between ink and paper
_FLAT_RUN = 6  # pixels of exactly one value
_FLAT_SHARE, _CRISP_EDGES = 0.5, 40


def look_scales(pixels: Pixels) -> tuple[float | None, float]:
    """The scales of the first look and of the close one.

    Only large photos get a first look. In the others it would save little and miss small print.
    """
    short, area = min(pixels.shape[:2]), pixels.shape[0] * pixels.shape[1]
    first, close = None, min(_LEAST_SIDE / short, _MOST_ENLARGEMENT)
    if short > _LEAST_SIDE and _is_drawn(green := np.ascontiguousarray(pixels[..., 1])):
        close = max(close, min(1, _LETTER_HEIGHT / _small_letters(green)))
    elif short > _PHOTO_SIDE:
        first, close = _FIRST_LOOK / short, _PHOTO_SIDE / short
    else:
        close = max(close, 1)
    return first, min(close, (_MOST_PIXELS / area) ** 0.5)


def _is_drawn(tones: Pixels) -> bool:
    """Whether it is a screenshot or a scan: mostly flat, or with flat ground right up to edges."""
    steps = np.abs(np.diff(tones[::4].astype(np.int16)))
    flat = cv2.dilate(steps, np.ones((1, _FLAT_RUN), np.uint8), anchor=(_FLAT_RUN - 1, 0)) == 0
    crisp = flat[:, :-1] & (steps[:, 1:] > _CONTRAST)
    return bool(flat.mean() > _FLAT_SHARE or crisp.sum() >= _CRISP_EDGES)


def _small_letters(tones: Pixels) -> float:
    """The size in pixels that a tenth of the separate marks stay under."""
    sizes = []
    for side in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT):  # dark ink, and light
        ink = cv2.morphologyEx(tones, side, np.ones((15, 15), np.uint8)) > _CONTRAST
        marks = cv2.connectedComponentsWithStats(ink.view(np.uint8))[2][1:, 2:4].max(axis=1)
        sizes.append(marks[marks >= _LEAST_LETTER])
    letters = max(sizes, key=len)
    return float(np.quantile(letters, 0.1)) if len(letters) else np.inf
