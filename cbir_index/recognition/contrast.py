"""Telling taught labels from all else, with the collection's own pictures as "all else".

That background holds true examples too. So each score is measured against what the label's examples
reach when their picture is left out, and a second fit counts the background that scored well as
examples.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Floats, Ints
from cbir_index.recognition.kernel import Gaussian, State, evenly, fair_shares
from cbir_index.recognition.ridge import Extra, HeldOut, System, Taught

EXPLAINED = 0.5  # the contrast from which a label accounts for a region

# Scoring a region takes time in proportion to the centres.
_EXAMPLE_CENTRES, _BACKGROUND_CENTRES, _MARK_CENTRES = 300, 84, 64
_CENTRES_A_MARK = 4

# The rest were chosen on the `scenes` photos, with 1 to 50 examples of 2 to 7 concepts.
_AS_EXAMPLE = 0.9  # the score from which background counts as an example
_TWIN = 0.9  # the likeness to an example from which it does so too
# A rare label scores lower than a common one, and rightly so. But few examples lower scores too, so
# the fewer its pictures, the more a label is measured against its own typical score.
_USUAL_SCORE = 0.65
_FEW_AND_MANY_PICTURES, _BY_OWN_SCORE = (10, 25), (0.55, 0.1)
_REJECTED_WEIGHT, _SELECTED_WEIGHT = 10.0, 6.0  # of all the regions of a marked picture together
_STRICTNESS = 0.25  # how much more a label has to score if all of its many marks are rejections
_SHOWN = 0.5  # of a selected picture's best score, from which a region shows the label


class Marked(NamedTuple):
    """The regions of a picture that has a label somewhere, or nowhere."""

    rows: Floats
    label: int
    present: bool


class Scores(NamedTuple):
    """For each region and label: about 1 for what is like the examples, and 0 for what is not."""

    choice: Floats  # against the other labels
    contrast: Floats  # against the background too


class Contrast:
    def __init__(self, state: State) -> None:
        self._kernel, self._weights = Gaussian(state["centres"]), state["weights"]

    def scores(self, rows: Floats) -> Scores:
        return Scores(*np.split(self._kernel.weighted(rows, self._weights), 2, axis=-1))


def fit_contrast(
    taught: Taught,
    background: Floats,
    marks: Sequence[Marked],
    *,
    trust: float,
    smooth: Callable[[Floats], Floats] = lambda scores: scores,
) -> State:
    """`trust` is the background's weight, from 0 to 1, and `smooth` revises its scores."""
    chosen = fair_shares(taught.labels, _EXAMPLE_CENTRES)
    others = background[np.random.RandomState(0).permutation(len(background))[:_BACKGROUND_CENTRES]]
    system = System(np.vstack([taught.rows[chosen], others]), taught, background, trust)
    held_out = HeldOut(system, taught, chosen)
    guesses = _guesses(system, held_out, taught.labels[chosen], smooth)
    by_own = np.interp(system.pictures, _FEW_AND_MANY_PICTURES, _BY_OWN_SCORE)
    unit = held_out.typical(guesses) ** by_own * _USUAL_SCORE ** (1 - by_own)
    choice, contrast = system.among_labels(), system.against_background(guesses)
    if marks:
        extra, centres = _lessons(marks, system.kernel, np.stack([choice, contrast]), unit)
        system = System(np.vstack([system.centres, centres]), taught, background, trust)
        choice = system.among_labels(extra[0])
        contrast = system.against_background(guesses, extra[1])
        unit = unit * (1 + _STRICTNESS * _rejected_shares(marks, len(unit)))
    weights = np.hstack([choice, contrast / unit], dtype=np.float32)
    return {"centres": system.centres, "weights": weights}


def _guesses(
    system: System, held_out: HeldOut, labels: Ints, smooth: Callable[[Floats], Floats]
) -> Floats:
    """The background's targets after a first fit. `labels` are those of the first centres."""
    guesses = np.zeros((len(system.background), system.targets.shape[1]), np.float32)
    against = system.against_background(guesses) / held_out.typical(guesses)
    weights = np.hstack([system.among_labels(), against], dtype=np.float32)
    choice, contrast = np.split(smooth(system.background @ weights), 2, axis=1)
    rows, best = np.arange(len(guesses)), choice.argmax(axis=1)
    likeness = (system.background[:, : len(labels)] * (labels == best[:, None])).max(axis=1)
    guesses[rows, best] = (contrast[rows, best] > _AS_EXAMPLE) | (likeness > _TWIN)
    return guesses


def _lessons(
    marks: Sequence[Marked], kernel: Gaussian, fits: Floats, unit: Floats
) -> tuple[list[Extra], Floats]:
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
    extra = [Extra(np.vstack(rows), e, np.concatenate(weights)) for e in np.concatenate(targets, 1)]
    worthy = np.vstack(centres)
    return extra, worthy[evenly(len(worthy), _MARK_CENTRES)]


def _rejected_shares(marks: Sequence[Marked], labels: int) -> Floats:
    """Of each label's marks, counting two more that agreed, so that one alone does little."""
    numbers, rejected = [mark.label for mark in marks], [not mark.present for mark in marks]
    return np.bincount(numbers, rejected, labels) / (np.bincount(numbers, minlength=labels) + 2)
