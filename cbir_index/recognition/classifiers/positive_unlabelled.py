"""Positive-unlabelled learning: taught labels against the collection's own pictures.

That background holds true examples too. So each score is measured against what the label's examples
reach when their picture is left out, and a second fit counts the background that scored well as
examples.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Floats
from cbir_index.recognition.classifiers.kernel import GaussianKernel, State, evenly
from cbir_index.recognition.classifiers.ridge import RidgeSystem, WeightedSamples

EXPLAINED = 0.5  # the contrast from which a label accounts for a region

_MARK_CENTRES, _CENTRES_A_MARK = 64, 4  # Scoring takes time in proportion to the centres.

# The rest were chosen on the `scenes` photos, with 1 to 50 examples of 2 to 7 concepts.
_AS_EXAMPLE = 0.9  # the score from which background counts as an example
_TWIN = 0.9  # the similarity to an example from which it does so too
# A rare label scores lower than a common one, and rightly so. But few examples lower scores too, so
# the fewer its pictures, the more a label is measured against its own typical score.
_USUAL_SCORE = 0.65
_FEW_AND_MANY_PICTURES, _BY_OWN_SCORE = (10, 25), (0.55, 0.1)
_REJECTED_WEIGHT, _SELECTED_WEIGHT = 10.0, 6.0  # of all the regions of a marked picture together
_STRICTNESS = 0.25  # how much more a label has to score if all of its many marks are rejections
_SHOWN = 0.5  # of a selected picture's best score, from which a region shows the label


class MarkedImage(NamedTuple):
    """The regions of a picture that has a label somewhere, or nowhere."""

    rows: Floats
    label: int
    present: bool


class Scores(NamedTuple):
    """For each region and label: about 1 for what is like the examples, and 0 for what is not."""

    choice: Floats  # against the other labels
    contrast: Floats  # against the background too


class KernelClassifier:
    def __init__(self, state: State) -> None:
        self._kernel, self._weights = GaussianKernel(state["centres"]), state["weights"]

    def scores(self, rows: Floats) -> Scores:
        return Scores(*np.split(self._kernel.weighted(rows, self._weights), 2, axis=-1))


def fit_classifier(
    system: RidgeSystem,
    marks: Sequence[MarkedImage],
    smooth: Callable[[Floats], Floats] = lambda scores: scores,
) -> State:
    """The state of a `KernelClassifier`. `smooth` revises the scores of the background."""
    choice = system.solve()
    guesses = _pseudo_labels(system, choice, smooth)
    contrast = system.solve(guesses)
    by_own = np.interp(system.pictures, _FEW_AND_MANY_PICTURES, _BY_OWN_SCORE)
    unit = system.typical(guesses, contrast) ** by_own * _USUAL_SCORE ** (1 - by_own)
    if marks:
        more, centres = _marked_samples(marks, system.kernel, np.stack([choice, contrast]), unit)
        system = RidgeSystem(*system.arguments, [centres])
        choice, contrast = system.solve(None, more[0]), system.solve(guesses, more[1])
        unit = unit * (1 + _STRICTNESS * _rejected_shares(marks, len(unit)))
    weights = np.hstack([choice, contrast / unit], dtype=np.float32)
    return {"centres": system.centres, "weights": weights}


def _pseudo_labels(
    system: RidgeSystem, among_labels: Floats, smooth: Callable[[Floats], Floats]
) -> Floats:
    """The background's targets after a first fit, which takes all of it for no label."""
    guesses = np.zeros((len(system.background), system.targets.shape[1]), np.float32)
    if not len(guesses):
        return guesses
    first, labels = system.solve(guesses), system.samples.labels[system.chosen]
    weights = np.hstack([among_labels, first / system.typical(guesses, first)], dtype=np.float32)
    choice, contrast = np.split(smooth(system.background @ weights), 2, axis=1)
    rows, best = np.arange(len(guesses)), choice.argmax(axis=1)
    similarity = (system.background[:, : len(labels)] * (labels == best[:, None])).max(axis=1)
    guesses[rows, best] = (contrast[rows, best] > _AS_EXAMPLE) | (similarity > _TWIN)
    return guesses


def _marked_samples(
    marks: Sequence[MarkedImage], kernel: GaussianKernel, fits: Floats, unit: Floats
) -> tuple[list[WeightedSamples], Floats]:
    """What marks say of regions, for both fits, and the regions that are most worth a centre.

    A mark says nothing of the other labels, so these are asked to score as they did.
    """
    rows, targets, weights, centres = [], [], [], []
    for regions, label, present in marks:
        scores: Array = kernel(regions) @ fits
        own = scores[1, :, label].copy()
        if present:
            meant = own >= min(_SHOWN * own.max(), own.max())
            scores[..., label] = np.maximum(scores[..., label], [[1], [unit[label]]])
        else:
            meant, scores[..., label] = np.ones(len(own), bool), 0
        weight = _SELECTED_WEIGHT if present else _REJECTED_WEIGHT
        rows.append(regions[meant])
        targets.append(scores[:, meant])
        weights.append(np.full(meant.sum(), weight / meant.sum()))
        centres.append(regions[np.argsort(-own)[: 1 if present else _CENTRES_A_MARK]])
    marked, worthy = np.vstack(rows), np.vstack(centres)
    more = [WeightedSamples(marked, e, np.concatenate(weights)) for e in np.concatenate(targets, 1)]
    return more, worthy[evenly(len(worthy), _MARK_CENTRES)]


def _rejected_shares(marks: Sequence[MarkedImage], labels: int) -> Floats:
    """Of each label's marks, counting two more that agreed, so that one alone does little."""
    numbers, rejected = [mark.label for mark in marks], [not mark.present for mark in marks]
    return np.bincount(numbers, rejected, labels) / (np.bincount(numbers, minlength=labels) + 2)
