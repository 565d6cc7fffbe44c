"""The regions of a picture that may be objects, and their context, as rows of bytes."""

from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Floats, Mask, Pixels
from cbir_index.extractors.region_features.appearance import Appearance
from cbir_index.extractors.region_features.cells import describe_cells
from cbir_index.extractors.region_features.foreground import Saliency, large_parts
from cbir_index.extractors.region_features.histograms import EVEN_WEIGHTS, mean_color
from cbir_index.extractors.region_features.hog import DIRECTIONS, flipped_order, hog
from cbir_index.extractors.region_features.masks import bounds, workable
from cbir_index.extractors.region_features.quantization import (
    color_bytes,
    color_scales,
    project,
    scales,
    to_bytes,
)
from cbir_index.extractors.region_features.record import GRID, ModelOutput, RegionFeatures

_REGION_GRID, _PICTURE_GRID = 4, 6  # of their HOGs
_HISTOGRAMS, _FEATURES = 256, 384  # bytes
_PLAIN = 2.0  # keeps pictures in which nothing stands out far from all others


class FeatureWeights(NamedTuple):
    """What a squared distance in each feature of a region, and of its context, counts for."""

    color_unit: float  # the step in Lab that makes a distance of 1
    hog: float
    histograms: float
    context_hog: float
    context_histograms: float
    model: float = 0
    context_model: float = 0

    def scales(self) -> Floats:
        """The factors that turn a region's row, followed by its context, into weighted features."""
        features = _FEATURES if self.model else 0
        return np.r_[
            scales(_REGION_GRID**2 * DIRECTIONS, self.hog),
            scales(_HISTOGRAMS, self.histograms),
            scales(features, self.model),
            color_scales(self.color_unit),
            np.array([_PLAIN], np.float32),
            scales(_PICTURE_GRID**2 * DIRECTIONS, self.context_hog),
            scales(_HISTOGRAMS, self.context_histograms),
            scales(features, self.context_model),
        ]


class FeatureExtractor:
    """Computes a picture's `features`, and the rows of any other regions of it."""

    def __init__(self, pixels: Pixels, output: ModelOutput, size: tuple[int, int]) -> None:
        """`output` is a model's for these pixels, and `size` that of the full image."""
        self.picture = picture = Appearance(workable(pixels), output)
        self._saliency = Saliency(picture)
        parts = large_parts(self._saliency.foreground())
        regions = [np.any(parts, axis=0), *parts] if len(parts) > 1 else parts
        context = np.r_[
            to_bytes(hog(picture.pixels, _PICTURE_GRID)),
            project(np.sqrt(picture.codes.grid(1)[0] * EVEN_WEIGHTS), _HISTOGRAMS),
            project(picture.vector, _FEATURES),
        ]
        rows = np.stack([*map(self.describe_region, regions)])
        boxes = np.array([bounds(region, *size) for region in regions], np.int32)
        cells = describe_cells(picture, GRID)
        self.features = RegionFeatures(cells, rows, context, boxes, np.array(size))

    def foreground_within(self, mask: Mask) -> Mask:
        return np.any(large_parts(self._saliency.foreground(within=mask)), axis=0)

    def describe_region(self, region: Mask) -> Array:
        pixels, histograms = self.picture.pixels, self.picture.codes.within(region)
        x, y, across, down = bounds(region, pixels.shape[1], pixels.shape[0])
        return np.r_[
            to_bytes(hog(pixels[y : y + down, x : x + across], _REGION_GRID)),
            project(np.sqrt(histograms * EVEN_WEIGHTS), _HISTOGRAMS),
            project(self.picture.patches.within(region), _FEATURES),
            color_bytes(mean_color(histograms)),
            np.array([self._saliency.plain], np.int8),
        ]


def has_model(features: RegionFeatures) -> bool:
    return len(features.context) > _PICTURE_GRID**2 * DIRECTIONS + _HISTOGRAMS


def mirrored(features: RegionFeatures) -> RegionFeatures:
    """The regions and context of the picture's mirror image. Only their HOGs differ."""

    def flip(rows: Array, size: int) -> Array:
        order = flipped_order(size)
        return np.hstack([rows[..., order], rows[..., len(order) :]])

    regions, context = flip(features.regions, _REGION_GRID), flip(features.context, _PICTURE_GRID)
    return features._replace(regions=regions, context=context)
