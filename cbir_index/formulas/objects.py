"""The semantic paper's section IV: shaped objects. docs/semantic-paper.md states each reading.

F (Eq. 8) is `concepts.dissimilarity`.
"""

import cv2
import numpy as np

from cbir_index.arrays import Floats, Ints, Mask, Pixels

COLORS = 16**3
FRAME = 48

_SOBEL_GAIN = 8  # what the 3×3 kernel answers to a slope of one grey level a pixel


def normalized_colors(pixels: Pixels) -> Pixels:
    """Eq. 7: (color / 16) × 16 + 16 / 2, in integer division.

    >>> normalized_colors(np.array([0, 15, 16, 255], np.uint8)).tolist()
    [8, 8, 24, 248]
    """
    return (pixels // 16 * 16 + 16 // 2).astype(np.uint8)


def color_numbers(pixels: Pixels) -> Ints:
    """Each pixel's normalized color as one number under 4096."""
    red, green, blue = np.moveaxis(normalized_colors(pixels) // 16, -1, 0).astype(np.intp)
    return (red * 16 + green) * 16 + blue


def color_set(numbers: Ints) -> Mask:
    """Which of the 4096 normalized colors occur."""
    return np.bincount(numbers.ravel(), minlength=COLORS) > 0


def color_finding_factor(learned: Mask, search: Mask) -> Floats:
    """Algorithm 1: the percentage of a learned object's colors that the search image has."""
    own = np.packbits(learned, axis=-1)  # bits count several times faster than bytes
    return 100 * np.bitwise_count(own & np.packbits(search)).sum(-1) / np.bitwise_count(own).sum(-1)


def sobel_edges(pixels: Pixels, *, min_slope: float) -> Mask:
    """Stage 2: smooth, then mark where a channel changes by `min_slope` levels a pixel."""
    smooth = cv2.GaussianBlur(pixels.astype(np.float32), (3, 3), 0)
    strength = cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1))
    red, green, blue = np.moveaxis(strength >= min_slope * _SOBEL_GAIN, -1, 0)
    return red | green | blue


def synchronize_edges(edges: Mask, numbers: Ints, learned: Mask) -> Mask:
    """Algorithm 2: keep the edge pixels whose normalized color the learned object has."""
    return edges & learned.take(numbers)


def remove_small_particles(edges: Mask, *, limit: int) -> Mask:
    """Algorithm 3: drop the 8-connected pieces of fewer than `limit` pixels."""
    _, pieces, statistics, _ = cv2.connectedComponentsWithStats(edges.astype(np.uint8))
    kept = statistics[:, cv2.CC_STAT_AREA] >= limit
    kept[0] = False
    return kept.take(np.asarray(pieces, np.intp))


def region_between(edges: Mask) -> Mask:
    """Fig. 13: the pixels inside the convex hull of the edges."""
    region = np.zeros(edges.shape, np.uint8)
    # Only the ends of each row can be corners of the hull.
    rows = np.flatnonzero(edges.any(axis=1))
    if len(rows):
        first, last = edges[rows].argmax(1), edges.shape[1] - 1 - edges[rows, ::-1].argmax(1)
        ends = np.stack([np.concatenate([first, last]), np.tile(rows, 2)], axis=1)
        cv2.fillConvexPoly(region, cv2.convexHull(ends.astype(np.int32)), 1)
    return region.view(bool)


def framed_edges(edges: Mask) -> Mask:
    """Fig. 14: edges cropped to their bounds and scaled to the common frame.

    A pixel of the frame is an edge where a quarter of it is, so that thin lines outlast shrinking.
    """
    plane = edges.astype(np.uint8) * np.uint8(255)
    x, y, width, height = cv2.boundingRect(plane)
    if not width:
        return np.zeros((FRAME, FRAME), bool)
    cropped = plane[y : y + height, x : x + width]
    return cv2.resize(cropped, (FRAME, FRAME), interpolation=cv2.INTER_AREA) >= 64


def shape_similarity(learned: Mask, search: Mask) -> float:
    """Eq. 9: CS = SC / (SC + DC) × 100, the edge pixels in both frames over those in either."""
    return 100 * int(np.count_nonzero(learned & search)) / max(1, int((learned | search).sum()))


def object_probability(dissimilarity: float, similarity: float) -> float:
    """Eq. 10, reconstructed from the paper's examples: P = 80 − 20 F + 0.2 CS, within 0 to 100.

    >>> round(object_probability(1.36901, 62.27642), 3)
    65.075
    """
    return min(100.0, max(0.0, 80 - 20 * dissimilarity + 0.2 * similarity))
