"""Scene concepts: a label or none for each cell of a grid."""

from functools import cache
from math import isqrt

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Ints
from cbir_index.extractors.region_features.cells import cell_scales, describe_as_cell, has_patches
from cbir_index.extractors.region_features.masks import coverage
from cbir_index.extractors.region_features.record import GRID
from cbir_index.extractors.region_features.regions import FeatureExtractor
from cbir_index.recognition.classifiers.kernel import MAX_SAMPLES, State, evenly, fair_shares
from cbir_index.recognition.classifiers.positive_unlabelled import (
    EXPLAINED,
    KernelClassifier,
    MarkedImage,
    Scores,
    fit_classifier,
)
from cbir_index.recognition.classifiers.ridge import RidgeSystem, Samples
from cbir_index.recognition.classifiers.training_set import (
    BACKGROUND_PICTURES,
    ExampleFeatures,
    TrainingSet,
)
from cbir_index.recognition.examples.example import Example

UNKNOWN = -1
_CENTRES = 300  # Scoring a cell takes time in proportion to them.
_ENOUGH_BACKGROUND = 128  # pictures, for it to count fully
_SWATCH_SIDE = 96  # a picture under this size is a swatch of one concept, not a scene
_COVERED = 0.75  # of a cell, for it to be an example
_SCENE_WIDTH = 48  # of a row's start, whose mean over a picture describes the scene

# The rest were chosen on the `scenes` photos, taught by boxes and by crops.
_HEIGHT, _SCENE = 1.0, 2.0  # what a squared distance in each counts for, beside the cell's own
_SCENE_REACH = 0.15  # bounds each of the scene's numbers, so that no scene hides a clear surface
_NEIGHBOUR_VOTE = 0.7  # of a like neighbour, beside a cell's own of 1
_SAME_SURFACE = 4.0  # how fast that vote fades as the neighbour looks less alike
_REACH_DOWN, _REACH_ACROSS = 1.5, 8  # in cells squared; scenes lie in level bands
_SMOOTHING_ROUNDS = 3
_KNOWN_ALONE, _KNOWN_BESIDE_MODEL = 0.56, 0.45  # the contrast from which a cell is known
_LEAST_SIMILARITY = 0.45  # to the examples, whatever the background says
# Where the labels explain nearly all of the background, a cell that might be either of two is still
# a known one. These are the unexplained shares up to which that holds fully, and at all.
_NEARLY_NONE, _MUCH = 0.22, 0.34
_LENIENCY = 1.5
# A crop differs from every cell of a scene, in its scale and to a model, and a fit against the
# background would learn just that. So that counts for less, and the label's scores are raised until
# its best cells there reach 1.
_TRUST_FOR_CROPS = 0.05
_BEST_CELLS = 0.98  # a quantile
_MOST_RAISE = 2.0
_LEAST_SIMILARITY_TO_CROPS = 0.3  # with a model


class ConceptClassifier:
    def __init__(self, state: State) -> None:
        self._state, self._classifier = state, KernelClassifier(state)
        self.labels: list[str] = state["labels"].tolist()

    def label_cells(self, cells: Array) -> Ints:
        """For each picture and each of its cells, a position in `labels` or UNKNOWN."""
        state, (choice, contrast) = self._state, self.scores(cells)
        best, contrast = choice.argmax(axis=-1), contrast * state["raise"]
        own = np.take_along_axis(contrast, best[..., None], axis=-1)[..., 0]
        known = own + state["leniency"] * (_total(contrast) - own) >= state["least_contrast"]
        return np.where(known & (_total(choice) >= state["least_similarity"]), best, UNKNOWN)

    def counts(self, cells: Ints) -> list[list[tuple[str, int]]]:
        """For each picture, its labels with their numbers of cells, the largest first."""
        counts = (cells[..., None] == np.arange(len(self.labels))).sum(axis=1)
        orders = np.argsort(-counts, kind="stable")
        return [
            [(self.labels[n], own[n]) for n in order if own[n]]
            for own, order in zip(counts.tolist(), orders.tolist(), strict=True)
        ]

    def scores(self, cells: Array) -> Scores:
        rows = _in_context(cells, bool(self._state["swatches"]))
        both = np.hstack(self._classifier.scores(rows.reshape(-1, rows.shape[-1])))
        return Scores(*np.split(_smoothed(both, _affinities(rows)), 2, axis=-1))


def describe_concept(extractor: FeatureExtractor, example: Example) -> ExampleFeatures:
    """The taught region and, where it is large, the cells inside it: those are what gets asked."""
    mask, features = example.mask, extractor.features
    swatch = max(mask.shape) < _SWATCH_SIDE
    inside = np.flatnonzero(coverage(mask, GRID, GRID) >= _COVERED)
    if swatch or len(inside) < 2:
        inside = inside[:0]
    rows = np.vstack([describe_as_cell(extractor.picture, mask), features.cells[inside]])
    height = (np.nonzero(mask)[0].mean() + 0.5) / len(mask)
    heights = np.r_[height, _heights(GRID)[inside]].astype(np.float32)
    return ExampleFeatures(rows, heights, features, swatch, not mask.all())


def fit_concepts(training: TrainingSet) -> State:
    examples, _, labels, pictures, background, marks = training
    swatches = training.without_context()
    cropped = np.bincount(labels, [not each.outlined for each in examples]) / np.bincount(labels)
    # What surrounds the examples stands in for a collection that is small or has no images.
    around = [examples[n].picture for n in np.unique(pictures, return_index=True)[1]]
    cells = np.stack([each.cells for each in [*background, *around][:BACKGROUND_PICTURES]])
    rows, trust = _in_context(cells, swatches), min(len(cells) / _ENOUGH_BACKGROUND, 1)
    affinities, weight = _affinities(rows), trust * _TRUST_FOR_CROPS ** np.sqrt(cropped.mean())
    state = fit_classifier(
        RidgeSystem(_samples(training, swatches), np.vstack([*rows]), weight, _CENTRES),
        [MarkedImage(_in_context(each.cells, swatches), label, has) for each, label, has in marks],
        smooth=lambda flat: _smoothed(flat, affinities).reshape(flat.shape),
    )
    state |= {"labels": training.names, "swatches": np.array(swatches)}
    contrast = ConceptClassifier(state).scores(cells).contrast
    return state | _thresholds(contrast, cropped, trust, has_patches(cells.shape[-1]))


def _samples(training: TrainingSet, swatches: bool) -> Samples:
    """The examples' rows. Each label gets an equal part of the budget, spread over its examples."""
    labels, parts = training.labels, []
    kept = fair_shares(labels, MAX_SAMPLES)
    quotas = np.maximum(1, MAX_SAMPLES // (labels.max() + 1) // np.bincount(labels[kept]))
    for n in kept:
        rows, heights, picture, _, _ = training.examples[n]
        own = np.r_[0, 1 + evenly(len(rows) - 1, quotas[labels[n]] - 1)]
        parts.append(_in_context(picture.cells, swatches, (rows[own], heights[own])))
    origins = np.repeat(kept, [len(part) for part in parts])
    return Samples(np.vstack(parts), labels[origins], training.pictures[origins])


def _thresholds(contrast: Floats, cropped: Floats, trust: float, by_model: bool) -> State:
    """What a cell has to reach, from the background's scores and each label's share of crops."""
    best = np.quantile(contrast, _BEST_CELLS, axis=(0, 1))
    raised = best.clip(1 / _MOST_RAISE, 1) ** (-trust * cropped)
    unexplained = ((contrast * raised).max(axis=-1) < EXPLAINED).mean()
    similarity = _LEAST_SIMILARITY_TO_CROPS if by_model and cropped.any() else _LEAST_SIMILARITY
    return {
        "raise": raised.astype(np.float32),
        "leniency": trust * np.interp([unexplained], [_NEARLY_NONE, _MUCH], [_LENIENCY, 0]),
        "least_contrast": np.array(_KNOWN_BESIDE_MODEL if by_model else _KNOWN_ALONE),
        "least_similarity": np.array(similarity),
    }


def _in_context(
    cells: Array, swatches: bool, regions: tuple[Array, Floats] | None = None
) -> Floats:
    """Weighted features of pictures' cells, or of other `regions`, with their height and scene.

    A swatch has neither, so both are ignored where a label was taught by swatches.
    """
    stored, heights = regions or (cells, _heights(isqrt(cells.shape[-2])))
    width = cells.shape[-1]
    rows = np.zeros((*stored.shape[:-1], width + 1 + _SCENE_WIDTH), np.float32)
    np.multiply(stored, scales := cell_scales(width), out=rows[..., :width])
    if not swatches:
        rows[..., width] = heights * _HEIGHT**0.5
        scene = cells[..., :_SCENE_WIDTH].mean(axis=-2, keepdims=True, dtype=np.float32)
        scene *= scales[:_SCENE_WIDTH] * _SCENE**0.5
        rows[..., width + 1 :] = _SCENE_REACH * np.tanh(scene / _SCENE_REACH)
    return rows


def _affinities(rows: Floats) -> Floats:
    """For each picture, the weight of each cell's vote on each other: those near and alike."""
    own = rows[..., : -1 - _SCENE_WIDTH]
    products = own @ own.mT
    squares = np.diagonal(products, axis1=1, axis2=2)
    apart = squares[:, None] + squares[..., None] - 2 * products
    alike = cv2.exp(-_SAME_SURFACE * apart.reshape(len(rows), -1)).reshape(apart.shape)
    return alike * _nearness(isqrt(rows.shape[1]))


def _smoothed(scores: Floats, affinities: Floats) -> Floats:
    """The scores of all cells by picture, after label propagation among like neighbours."""
    scores = smoothed = scores.reshape(*affinities.shape[:2], -1)
    votes = 1 + affinities.sum(axis=-1, keepdims=True)
    for _ in range(_SMOOTHING_ROUNDS):
        smoothed = (scores + affinities @ smoothed) / votes
    return smoothed


@cache
def _nearness(size: int) -> Floats:
    down, across = (each[:, None] - each for each in np.divmod(np.arange(size * size), size))
    apart = down**2 / _REACH_DOWN + across**2 / _REACH_ACROSS
    return (_NEIGHBOUR_VOTE * np.exp(-apart) * (apart > 0)).astype(np.float32)


def _heights(size: int) -> Floats:
    return (np.arange(size * size) // size + 0.5) / size


def _total(scores: Floats) -> Floats:
    return np.maximum(scores, 0).sum(axis=-1)
