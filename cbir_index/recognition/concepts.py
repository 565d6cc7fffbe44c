"""Scene concepts by `classic` and `learned`: a label or none for each cell of a grid."""

from collections.abc import Sequence

import numpy as np

from cbir_index.arrays import Floats
from cbir_index.recognition.appearance import Appearance, Embedding
from cbir_index.recognition.example import Example, coverage, label_numbers, mostly, picture_numbers
from cbir_index.recognition.histograms import mean_color, weighting
from cbir_index.recognition.kernel import (
    MAX_SAMPLES,
    Classifier,
    Fit,
    Samples,
    State,
    distances,
    evenly,
    fair_shares,
)
from cbir_index.recognition.options import GRID
from cbir_index.recognition.results import Grid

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
# What a squared distance in each feature counts for. The scene's is relative to the histograms'.
_HISTOGRAMS_ALONE, _HISTOGRAMS_BESIDE_MODEL, _MODEL = 2.0, 0.6, 0.8
_HEIGHT, _SCENE = 3.0, 0.5
_COLOR_UNIT = 34.0  # the step in Lab that makes a distance of 1
# A model adds its own distance, even between two views of one concept.
_LEAST_FAMILIARITY, _LEAST_FAMILIARITY_BESIDE_MODEL = 0.22, 0.14
_SWATCH_SIDE = 96  # a picture under this size is a swatch of one concept, not a scene
_COVERED = 0.75  # of a cell, for it to be an example
_SHARING = 0.7  # the vote of a like neighbour, beside a cell's own of 1
_SAME_SURFACE = 2.0  # how fast that vote fades as the neighbour looks less alike


class FittedConcepts:
    def __init__(self, state: State) -> None:
        self._labels = state["labels"].tolist()
        self._least_familiarity = state["least_familiarity"]
        self._swatches = bool(state["swatches"])
        self._classifier = Classifier(state)

    def label_cells(self, picture: Appearance, size: int) -> Grid:
        cells = _cells(picture, size, self._swatches)
        verdicts = self._classifier.judge(cells)
        best = _smoothed(verdicts.scores, cells.look, size).argmax(axis=1)
        known = verdicts.familiarity[np.arange(len(best)), best] >= self._least_familiarity[best]
        labels = [self._labels[n] if sure else None for n, sure in zip(best, known, strict=True)]
        return [labels[row * size : (row + 1) * size] for row in range(size)]


def fit_concepts(examples: Sequence[Example], embeddings: Sequence[Embedding]) -> State:
    labels, numbers = label_numbers(examples)
    swatches = mostly([_is_swatch(example) for example in examples], numbers)
    kept = fair_shares(numbers, MAX_SAMPLES)
    # Each label gets an equal part of the budget, spread over its examples.
    quotas = np.maximum(1, MAX_SAMPLES // len(labels) // np.bincount(numbers[kept]))
    parts = [_lessons(examples[n], embeddings[n], quotas[numbers[n]], swatches) for n in kept]
    origins = np.repeat(kept, [len(part) for part in parts])
    fit = Fit(Samples.join(parts), numbers[origins])
    pictures = picture_numbers(examples)[origins]
    by_model = embeddings[0].local.vector.size and not swatches
    floor = _LEAST_FAMILIARITY_BESIDE_MODEL if by_model else _LEAST_FAMILIARITY
    return {
        **fit.state,
        "labels": labels,
        "swatches": np.array(swatches),
        "least_familiarity": fit.least_familiarity(pictures, floor=floor),
    }


def _is_swatch(example: Example) -> bool:
    return max(example.mask.shape) < _SWATCH_SIDE


def _lessons(example: Example, embedding: Embedding, quota: int, swatches: bool) -> Samples:
    """The taught region and, where it is large, the cells inside it: those are what gets asked."""
    picture, mask = Appearance(example.pixels, embedding), example.mask
    height = (np.nonzero(mask)[0].mean(keepdims=True) + 0.5) / len(mask)
    histograms, features = picture.codes.within(mask), embedding.local.within(mask)
    whole = _describe(picture, histograms[None], features[None], height, swatches)
    inside = np.flatnonzero(coverage(mask, GRID, GRID) >= _COVERED)
    if _is_swatch(example) or len(inside) < 2:
        return whole
    cells = _cells(picture, GRID, swatches)
    return Samples.join([whole, cells.take(inside[evenly(len(inside), quota - 1)])])


def _cells(picture: Appearance, size: int, swatches: bool) -> Samples:
    heights = (np.arange(size * size) // size + 0.5) / size
    histograms, features = picture.codes.grid(size), picture.embedding.local.grid(size)
    return _describe(picture, histograms, features, heights, swatches)


def _describe(
    picture: Appearance, histograms: Floats, features: Floats, heights: Floats, swatches: bool
) -> Samples:
    """Regions of a picture, set by their height in the frame and by the picture as a whole.

    A swatch has neither, and a model sees it unlike a cell of a scene. So where a label was taught
    by swatches, both are ignored, and the model chooses between labels but has no say in "unknown".
    """
    features = features * _MODEL**0.5
    if swatches:
        return Samples(_rooted(histograms, _HISTOGRAMS_ALONE), features)
    weight = _HISTOGRAMS_BESIDE_MODEL if features.size else _HISTOGRAMS_ALONE
    scene = np.tile(_rooted(picture.overall, weight) * _SCENE**0.5, (len(heights), 1))
    return Samples(
        np.hstack([_rooted(histograms, weight), features]),
        np.hstack([heights[:, None] * _HEIGHT**0.5, scene], dtype=np.float32),
    )


def _rooted(histograms: Floats, weight: float) -> Floats:
    return np.hstack(
        [np.sqrt(histograms * _WEIGHTS * weight), mean_color(histograms) / _COLOR_UNIT]
    )


def _smoothed(scores: Floats, look: Floats, size: int) -> Floats:
    """Scores shared between cells that are near and look alike. Scenes lie in level bands, so
    the sharing reaches further sideways than up and down.
    """
    rows, columns = np.divmod(np.arange(size * size), size)
    apart = (rows[:, None] - rows) ** 2 / 1.5 + (columns[:, None] - columns) ** 2 / 8
    ties = _SHARING * np.exp(-apart - _SAME_SURFACE * distances(look, look))
    return np.linalg.solve(np.diag(1 + ties.sum(axis=1)) - ties, scores)
