"""A taught example: a working picture, and the part of it that shows the label."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Ints, Mask, Pixels
from cbir_index.errors import UsageError
from cbir_index.images.decode import Picture, clip_box
from cbir_index.records import Box

_LEAST_SIDE = 24  # leaves pixels in every cell of every grid
_SHAPE_TOLERANCE = 0.03


@dataclass(frozen=True)
class Example:
    """The whole picture is kept, since a region's place and surroundings are evidence too.

    A cut-out has no surroundings: what lies outside its mask was transparent.
    """

    label: str
    pixels: Pixels
    mask: Mask
    cut_out: bool = False


def make_example(
    label: str, picture: Picture, *, box: Box | None = None, mask: Picture | None = None
) -> Example:
    """The example shown by the opaque part of `picture` that lies inside `box` or `mask`."""
    pixels = workable(picture.pixels)
    height, width = pixels.shape[:2]
    region = np.ones((height, width), bool)
    if box is not None:
        left, top, right, bottom = clip_box(box, picture.width, picture.height)
        region[:] = False
        region[
            _span(top, bottom, picture.height, height), _span(left, right, picture.width, width)
        ] = True
    if mask is not None:
        if abs(mask.width * picture.height / (mask.height * picture.width) - 1) > _SHAPE_TOLERANCE:
            raise UsageError(
                f"the mask is {mask.width}×{mask.height} and its image "
                f"{picture.width}×{picture.height}; give a mask of the image's shape"
            )
        region = _upper_half(_marks(mask), width, height)
    cut_out = False
    if picture.alpha is not None:
        opaque = _upper_half(picture.alpha, width, height)
        region, cut_out = region & opaque, not opaque.all()
    if not region.any():
        raise UsageError("the example is empty; mark it with white in the mask, on opaque pixels")
    return Example(label, pixels, region, cut_out)


def label_numbers(examples: Sequence[Example]) -> tuple[Array, Ints]:
    """The labels in sorted order, and each example's position among them."""
    labels, numbers = np.unique([example.label for example in examples], return_inverse=True)
    return labels, numbers


def mostly(trait: Sequence[bool], labels: Ints) -> bool:
    """Whether at least half the examples of some label have a trait."""
    return bool((2 * np.bincount(labels, trait) >= np.bincount(labels)).any())


def picture_numbers(examples: Sequence[Example]) -> Ints:
    """A number for each example, shared by those that were cut from the same picture."""
    checksums = [zlib.crc32(example.pixels.tobytes()) for example in examples]
    return np.unique(checksums, return_inverse=True)[1]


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


def bounds(mask: Mask, width: int, height: int) -> Box:
    """The box around a mask, in a frame of `width` × `height` that shows the same picture."""
    x, y, across, down = cv2.boundingRect(mask.astype(np.uint8))
    columns = _span(x, x + across, mask.shape[1], width)
    rows = _span(y, y + down, mask.shape[0], height)
    return columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start


def _span(start: int, stop: int, length: int, new_length: int) -> slice:
    """A stretch of one axis after rescaling, never empty."""
    first = min(round(start * new_length / length), new_length - 1)
    return slice(first, max(round(stop * new_length / length), first + 1))


def _marks(mask: Picture) -> Array:
    """A mask marks by brightness or, where it has transparency, by opacity."""
    return mask.pixels.max(axis=2) if mask.alpha is None else mask.alpha


def _upper_half(values: Array, width: int, height: int) -> Mask:
    """Relative to the peak, so that masks of 0 and 1 work as well as those of 0 and 255."""
    return coverage(values, height, width) > values.max() / 2
