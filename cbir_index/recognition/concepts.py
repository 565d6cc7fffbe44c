"""Scene concepts by `classic` and `learned`: a label or none for each cell of a grid."""

from collections.abc import Sequence
from functools import cache
from math import isqrt

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Ints, Mask
from cbir_index.recognition import compact
from cbir_index.recognition.appearance import Appearance
from cbir_index.recognition.contrast import (
    EXPLAINED,
    Contrast,
    Marked,
    Scores,
    Taught,
    fit_contrast,
)
from cbir_index.recognition.example import coverage, mostly
from cbir_index.recognition.histograms import mean_color, weighting
from cbir_index.recognition.kernel import MAX_SAMPLES, State, evenly, fair_shares
from cbir_index.recognition.looks import Course, Lesson, Looks
from cbir_index.recognition.options import GRID

UNKNOWN = -1
BACKGROUND_PICTURES = 128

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
_WIDTH_ALONE = 3 + sum(_ALONE)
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
_LEAST_LIKENESS = 0.45  # to the examples, whatever the background says
_KNOWN_ALONE, _KNOWN_BESIDE_MODEL = 0.64, 0.45  # the contrast from which a cell is known
# Where the labels explain nearly all of the background, a cell that might be either of two is still
# a known one. These are the unexplained shares up to which that holds fully, and at all.
_NEARLY_NONE, _MUCH = 0.22, 0.34
_LENIENCY = 1.5


def describe_cells(picture: Appearance, size: int) -> Array:
    return _rows(picture.codes.grid(size), picture.embedding.local.grid(size))


def cell_looks(cells: Array) -> Floats:
    return cells * _look_scales(cells.shape[-1], cells.shape[-1] != _WIDTH_ALONE)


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


class FittedConcepts:
    def __init__(self, state: State) -> None:
        self.labels: list[str] = state["labels"].tolist()
        self._leniency = float(state["leniency"])
        self._metric = _Metric(int(state["width"]), bool(state["swatches"]))
        self._contrast = Contrast(state)

    def label_cells(self, pictures: Sequence[Looks]) -> Ints:
        """For each picture and cell, a position in `labels`, or UNKNOWN."""
        choice, contrast = self.scores(np.stack([each.cells for each in pictures]))
        best = choice.argmax(axis=-1)
        own = np.take_along_axis(contrast, best[..., None], axis=-1)[..., 0]
        known = own + self._leniency * (_total(contrast) - own) >= self._metric.known
        return np.where(known & (_total(choice) >= _LEAST_LIKENESS), best, UNKNOWN)

    def counts(self, cells: Ints) -> list[list[tuple[str, int]]]:
        """For each picture, its labels with their numbers of cells, the largest first."""
        counts = (cells[..., None] == np.arange(len(self.labels))).sum(axis=1)
        orders = np.argsort(-counts, kind="stable")
        return [
            [(self.labels[n], own[n]) for n in order if own[n]]
            for own, order in zip(counts.tolist(), orders.tolist(), strict=True)
        ]

    def scores(self, cells: Array) -> Scores:
        rows = self._metric.pictures(cells)
        both = np.hstack(self._contrast.scores(rows.reshape(-1, rows.shape[-1])))
        shared = _shared(both.reshape(*cells.shape[:2], -1), self._metric.ties(rows))
        return Scores(*np.split(shared, 2, axis=-1))


def fit_concepts(course: Course) -> State:
    labels, numbers = course.label_numbers()
    pictures, lessons = course.picture_numbers(), course.lessons
    swatches = mostly([each.alone for each in lessons], numbers)
    width = lessons[0].rows.shape[1]
    metric = _Metric(width, swatches)
    kept = fair_shares(numbers, MAX_SAMPLES)
    # Each label gets an equal part of the budget, spread over its examples.
    quotas = np.maximum(1, MAX_SAMPLES // len(labels) // np.bincount(numbers[kept]))
    parts = [metric.lesson(lessons[n], quotas[numbers[n]]) for n in kept]
    origins = np.repeat(kept, [len(part) for part in parts])
    # What surrounds the examples stands in for a collection that is small or has no images.
    around = [lessons[n].picture for n in np.unique(pictures, return_index=True)[1]]
    cells = np.stack([each.cells for each in [*course.background, *around][:BACKGROUND_PICTURES]])
    background = metric.pictures(cells)
    ties, trust = metric.ties(background), len(cells) / BACKGROUND_PICTURES
    state = fit_contrast(
        Taught(np.vstack(parts), numbers[origins], pictures[origins]),
        background.reshape(-1, background.shape[-1]),
        [
            Marked(metric.pictures(looks.cells[None])[0], labels.tolist().index(label), present)
            for looks, label, present in course.marks
        ],
        trust=trust,
        smooth=lambda flat: _shared(flat.reshape(*cells.shape[:2], -1), ties).reshape(flat.shape),
    )
    state |= {"labels": labels, "width": np.array(width), "swatches": np.array(swatches)}
    best = FittedConcepts(state | {"leniency": np.array(0)}).scores(cells).contrast.max(axis=-1)
    leniency = np.interp((best < EXPLAINED).mean(), [_NEARLY_NONE, _MUCH], [_LENIENCY, 0])
    return state | {"leniency": np.array(trust * leniency)}


class _Metric:
    """Stored rows as the kernel sees them, set by their height in the frame and by the scene.

    A swatch has neither, and a model sees it unlike a cell of a scene. So where a label was taught
    by swatches, only colors and histograms count.
    """

    def __init__(self, width: int, swatches: bool) -> None:
        by_model = width != _WIDTH_ALONE and not swatches
        self._scales = _look_scales(width, by_model)
        self.known = _KNOWN_BESIDE_MODEL if by_model else _KNOWN_ALONE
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


def _rows(histograms: Floats, features: Floats) -> Array:
    widths = _BESIDE_MODEL if features.size else _ALONE
    return np.hstack(
        [
            compact.color_bytes(mean_color(histograms)),
            compact.shrink(np.sqrt(histograms * _WEIGHTS), widths[0]),
            compact.shrink(features, widths[1]),
        ]
    )


def _look_scales(width: int, by_model: bool) -> Floats:
    histograms, features = _ALONE if width == _WIDTH_ALONE else _BESIDE_MODEL
    return np.r_[
        compact.color_scales(_COLOR_UNIT),
        compact.scales(histograms, _HISTOGRAMS_BESIDE_MODEL if by_model else _HISTOGRAMS_ALONE),
        compact.scales(features, _MODEL if by_model else 0),
    ]


def _heights(size: int) -> Floats:
    return (np.arange(size * size) // size + 0.5) / size


@cache
def _nearness(size: int) -> Floats:
    """Scenes lie in level bands, so cells are nearer sideways than up and down."""
    rows, columns = np.divmod(np.arange(size * size), size)
    apart = (rows[:, None] - rows) ** 2 / 1.5 + (columns[:, None] - columns) ** 2 / 8
    return (_SHARING * np.exp(-apart) * (apart > 0)).astype(np.float32)


def _shared(scores: Floats, ties: Floats) -> Floats:
    votes, shared = 1 + ties.sum(axis=-1, keepdims=True), scores
    for _ in range(_SHARING_ROUNDS):
        shared = (scores + ties @ shared) / votes
    return shared


def _total(scores: Floats) -> Floats:
    return np.maximum(scores, 0).sum(axis=-1)
