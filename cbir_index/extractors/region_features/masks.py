"""Masks and boxes, carried between a picture's sizes and grids."""

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Mask, Pixels

_LEAST_SIDE = 24  # leaves pixels in every cell of every grid
_CENTRE_BIAS = 0.7  # chosen on the `objects` photos


def workable(pixels: Pixels) -> Pixels:
    """The pixels, stretched along any side that is too short to divide into cells."""
    height, width = pixels.shape[:2]
    if min(height, width) >= _LEAST_SIDE:
        return pixels
    size = max(width, _LEAST_SIDE), max(height, _LEAST_SIDE)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST).astype(np.uint8)


def coverage(weights: Array, rows: int, columns: int) -> Floats:
    """The mean of a mask or map within each cell of a rows × columns grid."""
    return cv2.resize(weights.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)  # type: ignore[return-value]


def bounds(mask: Mask, width: int, height: int) -> tuple[int, int, int, int]:
    """The box around a mask, in a frame of `width` × `height` that shows the same picture."""
    x, y, across, down = cv2.boundingRect(mask.astype(np.uint8))
    columns = scaled_span(x, x + across, mask.shape[1], width)
    rows = scaled_span(y, y + down, mask.shape[0], height)
    return columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start


def scaled_span(start: int, stop: int, length: int, new_length: int) -> slice:
    """A stretch of one axis after rescaling, never empty."""
    first = min(round(start * new_length / length), new_length - 1)
    return slice(first, max(round(stop * new_length / length), first + 1))


def border_and_centrality(size: int) -> tuple[Mask, Floats]:
    """For each cell of a size × size grid: whether it is outermost, and a weight for the middle."""
    from_centre = np.abs(np.indices((size, size)).reshape(2, -1) - (size - 1) / 2) / (size / 2)
    centrality = np.exp(-_CENTRE_BIAS * (from_centre**2).sum(axis=0))
    return from_centre.max(axis=0) == from_centre.max(), centrality.astype(np.float32)
