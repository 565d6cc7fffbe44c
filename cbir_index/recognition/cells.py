"""The cells of a picture's grid, as stored rows and as the kernel sees them."""

from functools import cache
from math import isqrt

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Mask
from cbir_index.recognition import compact
from cbir_index.recognition.appearance import Appearance
from cbir_index.recognition.example import coverage
from cbir_index.recognition.histograms import mean_color, weighting
from cbir_index.recognition.kernel import evenly
from cbir_index.recognition.looks import Lesson, Looks
from cbir_index.recognition.options import GRID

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
# A row is a mean color, then these many bytes of histograms and of a model's features.
_ALONE, _BESIDE_MODEL = (128, 0), (64, 128)
_SCENE_WIDTH = 48  # of a row's start, whose mean over a picture describes the scene
_SWATCH_SIDE = 96  # a picture under this size is a swatch of one concept, not a scene
_COVERED = 0.75  # of a cell, for it to be an example

# The rest were chosen on the `scenes` photos. What a squared distance in each feature counts for:
_HISTOGRAMS_ALONE, _HISTOGRAMS_BESIDE_MODEL, _MODEL = 1.0, 0.3, 0.4
_HEIGHT, _SCENE = 1.0, 2.0  # the scene's is relative to the cell's own
_SCENE_REACH = 0.15  # bounds each of the scene's numbers, so that no setting hides a clear surface
_COLOR_UNIT = 48.0  # the step in Lab that makes a distance of 1
_SHARING = 0.7  # the vote of a like neighbour, beside a cell's own of 1
_SAME_SURFACE = 4.0  # how fast that vote fades as the neighbour looks less alike
_SHARING_ROUNDS = 3


def describe_cells(picture: Appearance, size: int) -> Array:
    return _rows(picture.codes.grid(size), picture.embedding.local.grid(size))


def concept_lesson(picture: Appearance, looks: Looks, mask: Mask) -> Lesson:
    """The taught region and, where it is large, the cells inside it: those are what gets asked."""
    swatch = max(mask.shape) < _SWATCH_SIDE
    inside = np.flatnonzero(coverage(mask, GRID, GRID) >= _COVERED)
    if swatch or len(inside) < 2:
        inside = inside[:0]
    whole = _rows(picture.codes.within(mask), picture.embedding.local.within(mask))
    height = (np.nonzero(mask)[0].mean() + 0.5) / len(mask)
    heights = np.r_[height, _heights(GRID)[inside]].astype(np.float32)
    return Lesson(np.vstack([whole, looks.cells[inside]]), heights, looks, swatch, not mask.all())


def cell_looks(cells: Array) -> Floats:
    return cells * _look_scales(cells.shape[-1])


def has_patches(width: int) -> bool:
    """Whether rows of this width hold a model's features."""
    return width == 3 + sum(_BESIDE_MODEL)


class Metric:
    """Stored rows as the kernel sees them, set by their height in the frame and by the scene.

    A swatch has neither, so both are ignored where a label was taught by swatches.
    """

    def __init__(self, width: int, swatches: bool) -> None:
        self._scales = _look_scales(width)
        self._height = 0 if swatches else _HEIGHT**0.5
        self._scene = self._scales[:_SCENE_WIDTH] * (0 if swatches else _SCENE**0.5)

    def pictures(self, cells: Array) -> Floats:
        return self._rows(cells, _heights(isqrt(cells.shape[1])), cells)

    def lesson(self, lesson: Lesson, quota: int) -> Floats:
        kept = np.r_[0, 1 + evenly(len(lesson.rows) - 1, quota - 1)]
        return self._rows(lesson.rows[kept], lesson.places[kept], lesson.picture.cells)

    def ties(self, rows: Floats) -> Floats:
        """For each picture, how much each cell listens to each other: those near and alike."""
        look = rows[..., : len(self._scales)]
        products = look @ look.mT
        squares = np.diagonal(products, axis1=1, axis2=2)
        apart = squares[:, None] + squares[..., None] - 2 * products
        ties = cv2.exp(-_SAME_SURFACE * apart.reshape(len(rows), -1)).reshape(apart.shape)
        return ties * _nearness(isqrt(rows.shape[1]))

    def _rows(self, stored: Array, heights: Floats, cells: Array) -> Floats:
        width = len(self._scales)
        rows = np.empty((*stored.shape[:-1], width + 1 + _SCENE_WIDTH), np.float32)
        np.multiply(stored, self._scales, out=rows[..., :width])
        rows[..., width] = heights * self._height
        scene = cells[..., :_SCENE_WIDTH].mean(axis=-2, keepdims=True, dtype=np.float32)
        rows[..., width + 1 :] = _SCENE_REACH * np.tanh(scene * self._scene / _SCENE_REACH)
        return rows


def shared(scores: Floats, ties: Floats) -> Floats:
    """The scores of each picture's cells, after like neighbours have had their say."""
    votes, agreed = 1 + ties.sum(axis=-1, keepdims=True), scores
    for _ in range(_SHARING_ROUNDS):
        agreed = (scores + ties @ agreed) / votes
    return agreed


def _rows(histograms: Floats, features: Floats) -> Array:
    widths = _BESIDE_MODEL if features.size else _ALONE
    return np.hstack(
        [
            compact.color_bytes(mean_color(histograms)),
            compact.shrink(np.sqrt(histograms * _WEIGHTS), widths[0]),
            compact.shrink(features, widths[1]),
        ]
    )


def _look_scales(width: int) -> Floats:
    histograms, features = _BESIDE_MODEL if has_patches(width) else _ALONE
    return np.r_[
        compact.color_scales(_COLOR_UNIT),
        compact.scales(histograms, _HISTOGRAMS_BESIDE_MODEL if features else _HISTOGRAMS_ALONE),
        compact.scales(features, _MODEL),
    ]


def _heights(size: int) -> Floats:
    return (np.arange(size * size) // size + 0.5) / size


@cache
def _nearness(size: int) -> Floats:
    """Scenes lie in level bands, so cells are nearer sideways than up and down."""
    rows, columns = np.divmod(np.arange(size * size), size)
    apart = (rows[:, None] - rows) ** 2 / 1.5 + (columns[:, None] - columns) ** 2 / 8
    return (_SHARING * np.exp(-apart) * (apart > 0)).astype(np.float32)
