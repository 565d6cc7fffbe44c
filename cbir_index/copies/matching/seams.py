"""Telling a picture that was pasted into another from one that was cut out of it."""

import cv2
import numpy as np

from cbir_index.arrays import Pixels
from cbir_index.copies.matching.alignment import Transform, corners, to_pixels

_ALONG = np.linspace(0.05, 0.95, 64)
_ACROSS = np.array([-4.5, -1.5, 1.5, 4.5])  # pixels from the edge
_STEP_RATIO, _LEAST_STEP = 2.5, 5  # across a seam, against beside it; and in grey levels


def has_seams(outer: Pixels, inner_onto_outer: Transform) -> bool:
    """Whether the outer picture breaks off along at least half of the inner one's edges."""
    points = corners(to_pixels(outer) @ inner_onto_outer) @ np.array([1, 1j])
    seams = []
    for start, end in zip(points, np.roll(points, 1), strict=True):
        normal = 1j * (end - start) / abs(end - start)
        lines = (start + (end - start) * _ALONG + normal * _ACROSS[:, None]).astype(np.complex64)
        places = lines.view(np.float32).reshape(*lines.shape, 2)
        if np.mean((places >= 0) & (places <= np.array(outer.shape[::-1]) - 1)) > 0.95:
            tones = cv2.remap(outer, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            before, across, after = np.median(np.abs(np.diff(tones.astype(int), axis=0)), axis=1)
            seams.append(across > _STEP_RATIO * (before + after) / 2 + _LEAST_STEP)
    return bool(seams) and 2 * sum(seams) >= len(seams)
