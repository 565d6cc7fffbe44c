"""A taught example: a working picture, and the part of it that shows the label."""

from dataclasses import dataclass

import numpy as np

from cbir_index.arrays import Array, Mask, Pixels
from cbir_index.errors import UsageError
from cbir_index.extractors.region_features.masks import coverage, scaled_span, workable
from cbir_index.images.decode import Picture, clip_box
from cbir_index.records import Box

_SHAPE_TOLERANCE = 0.03  # of a mask's aspect ratio: rounding a small mask's sides changes it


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
        rows = scaled_span(top, bottom, picture.height, height)
        region[rows, scaled_span(left, right, picture.width, width)] = True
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


def _marks(mask: Picture) -> Array:
    """A mask marks by brightness or, where it has transparency, by opacity."""
    return mask.pixels.max(axis=2) if mask.alpha is None else mask.alpha


def _upper_half(values: Array, width: int, height: int) -> Mask:
    """Relative to the peak, so that masks of 0 and 1 work as well as those of 0 and 255."""
    return coverage(values, height, width) > values.max() / 2
