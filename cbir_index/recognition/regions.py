"""The regions of a picture that may be objects, as stored rows and as the kernel sees them."""

from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Floats, Mask
from cbir_index.recognition import compact
from cbir_index.recognition.example import bounds, coverage
from cbir_index.recognition.figures import Tiles, large_parts
from cbir_index.recognition.histograms import EVEN_WEIGHTS, mean_color
from cbir_index.recognition.kernel import Samples
from cbir_index.recognition.looks import Lesson, Looks
from cbir_index.recognition.options import GRID
from cbir_index.recognition.outline import DIRECTIONS, flipped_order, outline

_REGION_GRID, _PICTURE_GRID = 4, 6  # of their outlines
_HISTOGRAMS, _FEATURES = 256, 384  # bytes
_PLAIN = 2.0  # keeps pictures in which nothing stands out far from all others


class Balance(NamedTuple):
    """What a squared distance in each feature counts for."""

    color_unit: float  # the step in Lab that makes a distance of 1
    outline: float
    histograms: float
    features: float
    scene_outline: float
    scene_histograms: float
    scene_features: float


def describe_regions(tiles: Tiles, width: int, height: int) -> tuple[Array, Array, Array]:
    """The figure's and its parts' rows, their setting, and their boxes in the full-size image."""
    parts = large_parts(tiles.figure())
    regions = [_union(parts), *parts] if len(parts) > 1 else parts
    picture = tiles.picture
    setting = [
        compact.to_bytes(outline(picture.pixels, _PICTURE_GRID)),
        compact.shrink(np.sqrt(picture.overall * EVEN_WEIGHTS), _HISTOGRAMS),
        compact.shrink(picture.embedding.vector, _FEATURES),
    ]
    boxes = np.array([bounds(region, width, height) for region in regions], np.int32)
    return _rows(tiles, regions), np.hstack(setting), boxes


def object_lesson(tiles: Tiles, looks: Looks, mask: Mask, cut_out: bool) -> Lesson:
    """The object as it will be found in a query, and as the user outlined it."""
    found = _union(large_parts(tiles.figure(within=mask)))
    covered = coverage(mask, GRID, GRID).ravel()
    return Lesson(_rows(tiles, [found, mask]), covered, looks, cut_out, not mask.all())


def has_model(looks: Looks) -> bool:
    return len(looks.setting) > _PICTURE_GRID**2 * DIRECTIONS + _HISTOGRAMS


def row_scales(balance: Balance, by_model: bool) -> tuple[Floats, Floats]:
    """What turns a region's row, and its setting, into what the kernel sees."""
    features = _FEATURES if by_model else 0
    look = np.r_[
        compact.scales(_REGION_GRID**2 * DIRECTIONS, balance.outline),
        compact.scales(_HISTOGRAMS, balance.histograms),
        compact.scales(features, balance.features),
        compact.color_scales(balance.color_unit),
        np.array([_PLAIN], np.float32),
    ]
    setting = np.r_[
        compact.scales(_PICTURE_GRID**2 * DIRECTIONS, balance.scene_outline),
        compact.scales(_HISTOGRAMS, balance.scene_histograms),
        compact.scales(features, balance.scene_features),
    ]
    return look, setting


def flipped(samples: Samples, axis: int) -> Samples:
    """The samples with their outlines upside down (0), or from left to right (1)."""

    def flip(rows: Floats, size: int) -> Floats:
        order = flipped_order(size, axis)
        return np.hstack([rows[:, order], rows[:, len(order) :]])

    return Samples(flip(samples.look, _REGION_GRID), flip(samples.setting, _PICTURE_GRID))


def _rows(tiles: Tiles, regions: list[Mask]) -> Array:
    picture, rows = tiles.picture, []
    height, width = picture.pixels.shape[:2]
    for region in regions:
        x, y, across, down = bounds(region, width, height)
        histograms = picture.codes.within(region)
        rows.append(
            np.r_[
                compact.to_bytes(
                    outline(picture.pixels[y : y + down, x : x + across], _REGION_GRID)
                ),
                compact.shrink(np.sqrt(histograms * EVEN_WEIGHTS), _HISTOGRAMS),
                compact.shrink(picture.embedding.within(region), _FEATURES),
                compact.color_bytes(mean_color(histograms)),
                np.array([tiles.plain], np.int8),
            ]
        )
    return np.stack(rows)


def _union(masks: list[Mask]) -> Mask:
    return np.logical_or.reduce(masks)
