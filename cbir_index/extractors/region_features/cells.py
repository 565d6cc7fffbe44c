"""The cells of a picture's grid, as rows of bytes."""

import numpy as np

from cbir_index.arrays import Array, Floats, Mask
from cbir_index.extractors.region_features import quantization
from cbir_index.extractors.region_features.appearance import Appearance
from cbir_index.extractors.region_features.histograms import mean_color, weighting

# A row is a mean color, then these many bytes of histograms and of a model's features.
_ALONE, _BESIDE_MODEL = (128, 0), (64, 128)

# The rest were chosen on the `scenes` photos.
_WEIGHTS = weighting(
    color=1,
    lightness=0.5,
    red_green=1,
    yellow_blue=0.5,
    tint_by_strength=0.5,
    faint_pattern_1=2,
    faint_pattern_2=2,
    faint_pattern_4=1,
    bold_pattern_1=2,
    bold_pattern_2=1,
    gradient_1=2,
    gradient_2=1,
    gradient_4=1,
)
# What a squared distance in each feature counts for.
_HISTOGRAMS_ALONE, _HISTOGRAMS_BESIDE_MODEL, _MODEL = 1.0, 0.3, 0.4
_COLOR_UNIT = 48.0  # the step in Lab that makes a distance of 1


def describe_cells(picture: Appearance, size: int) -> Array:
    return _rows(picture.codes.grid(size), picture.cell_patches.grid(size))


def describe_as_cell(picture: Appearance, mask: Mask) -> Array:
    return _rows(picture.codes.within(mask), picture.cell_patches.within(mask))


def has_patches(width: int) -> bool:
    """Whether rows of this width hold a model's features."""
    return width == 3 + sum(_BESIDE_MODEL)


def cell_scales(width: int) -> Floats:
    """The factors that turn rows of this width into weighted features."""
    histograms, features = _BESIDE_MODEL if has_patches(width) else _ALONE
    weight = _HISTOGRAMS_BESIDE_MODEL if features else _HISTOGRAMS_ALONE
    return np.r_[
        quantization.color_scales(_COLOR_UNIT),
        quantization.scales(histograms, weight),
        quantization.scales(features, _MODEL),
    ]


def _rows(histograms: Floats, features: Floats) -> Array:
    widths = _BESIDE_MODEL if features.size else _ALONE
    return np.hstack(
        [
            quantization.color_bytes(mean_color(histograms)),
            quantization.project(np.sqrt(histograms * _WEIGHTS), widths[0]),
            quantization.project(features, widths[1]),
        ]
    )
