"""Telling an added caption or logo from a change in the scene."""

import cv2
import numpy as np

from cbir_index.arrays import Pixels
from cbir_index.copies.matching.agreement import SAME_TONE, Agreement

_MOST_ROWS = 0.45  # the share of the height that captions may take
_CORNER_WIDTH, _CORNER_HEIGHT = 0.35, 0.3  # shares of the picture's, as the widths below
_LINE_ASPECT, _LINE_WIDTH, _BAR_WIDTH = 1.8, 0.2, 0.6
_EXPLAINED, _CHANGED_ROW, _BAR_COVER = 0.85, 0.05, 0.4  # shares of the changes, a row and a bar
_ONE_SIDED = 1.3  # by this factor a sign of paint must be stronger in one picture


def captioned(agreement: Agreement) -> int | None:
    """Which picture, 0 or 1, differs only by lines of text or a mark in a corner, if one does.

    Something that moved between two shots has another shape, and leaves as much as it brings.
    """
    changes = agreement.changes
    height, width = changes.shape
    across_words = np.ones((1, width // 8 | 1), np.uint8)
    joined = cv2.morphologyEx(agreement.traces.view(np.uint8), cv2.MORPH_CLOSE, across_words)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(joined)
    weights = np.bincount(labels[changes], minlength=count)
    x, y, across, down, _ = boxes.T
    in_corner = (np.minimum(x + across, width - x) < _CORNER_WIDTH * width) & (
        np.minimum(y + down, height - y) < _CORNER_HEIGHT * height
    )
    lines = across >= np.maximum(_LINE_ASPECT * down, _LINE_WIDTH * width)
    if weights[lines | in_corner].sum() < _EXPLAINED * weights.sum():
        return None
    if np.mean(changes.mean(axis=1) > _CHANGED_ROW) > _MOST_ROWS:
        return None
    main = weights.argmax()
    strips = [plane[y[main] : y[main] + down[main]] for plane in agreement.planes]
    painted = cv2.absdiff(*strips) > SAME_TONE
    paints = [strip[painted] for strip in strips]
    on_a_bar = across[main] > _BAR_WIDTH * width and painted.mean() > _BAR_COVER
    # Signs of paint, the surest first: one tone, more detail, and more black and white.
    for one, other in (
        map(_evenness, paints) if on_a_bar else (0, 0),
        (energy[changes].sum() for energy in agreement.energies),
        (np.square(paint - 127.5).sum() for paint in paints),
    ):
        if max(one, other) > _ONE_SIDED * min(one, other):
            return int(other > one)
    return None


def _evenness(plane: Pixels) -> float:
    """The largest share of the pixels that has one tone."""
    counts = np.bincount(plane.ravel(), minlength=256)
    return float(np.convolve(counts, np.ones(SAME_TONE)).max() / plane.size)
