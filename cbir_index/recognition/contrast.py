"""Telling taught labels from all else, with the collection's own pictures as "all else".

That background holds true examples too. So each score is measured against what the label's examples
reach when their picture is left out, and a second fit counts the background that scored well as
examples. The fits are kernel ridge regressions on a few hundred centres, which keeps them quick.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Floats, Ints
from cbir_index.recognition.kernel import Gaussian, State, evenly, fair_shares

EXPLAINED = 0.5  # the contrast from which a label accounts for a region

# Scoring a region takes time in proportion to the centres.
_EXAMPLE_CENTRES, _BACKGROUND_CENTRES, _MARK_CENTRES = 300, 84, 64
_CENTRES_A_MARK = 4
_FOLDS = 4
_JITTER = 1e-4  # keeps equal centres from making a system singular

# The rest were chosen on the `scenes` photos, with 1 to 50 examples of 2 to 7 concepts.
_RIDGE, _CHOICE_RIDGE = 0.2, 0.05
_LABEL_WEIGHT = 50.0  # of all the examples of a label together
_BACKGROUND_WEIGHT = 10.0  # for each picture that a label was taught from, up to:
_ENOUGH_PICTURES = 40
_AS_EXAMPLE = 0.9  # the score from which background counts as an example
_TWIN = 0.9  # the likeness to an example from which it does so too
_UNSEEN = 0.22  # what a new picture scores beside a label's only one
# A rare label keeps lower scores than a common one, and rightly so. But few examples lower them too,
# so the fewer its pictures, the more a label's scores are measured against its own typical one.
_USUAL_SCORE = 0.65
_FEW_AND_MANY_PICTURES, _BY_OWN_SCORE = (10, 25), (0.55, 0.1)
_REJECTED_WEIGHT, _SELECTED_WEIGHT = 10.0, 6.0  # of all the regions of a marked picture together
_STRICTNESS = 0.25  # how much more a label has to score if all of its many marks are rejections
_SHOWN = 0.5  # of a selected picture's best score, from which a region shows the label


class Taught(NamedTuple):
    """A row for each region, with the numbers of its label and of its picture."""

    rows: Floats
    labels: Ints
    pictures: Ints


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
    system = _System(np.vstack([taught.rows[chosen], others]), taught, background, trust)
    guesses = np.zeros((len(background), system.targets.shape[1]), np.float32)
    held_out = _HeldOut(system, taught, chosen)
    choice, contrast = system.among_labels(), system.against_background(guesses)
    weights = np.hstack([choice, contrast / held_out.typical(guesses)], dtype=np.float32)
    first = Scores(*np.split(smooth(system.background @ weights), 2, axis=1))
    best = np.arange(len(background)), first.choice.argmax(axis=1)
    likeness = system.background[:, : len(chosen)] * (taught.labels[chosen] == best[1][:, None])
    guesses[best] = (first.contrast[best] > _AS_EXAMPLE) | (likeness.max(axis=1) > _TWIN)
    by_own = np.interp(system.pictures, _FEW_AND_MANY_PICTURES, _BY_OWN_SCORE)
    unit = held_out.typical(guesses) ** by_own * _USUAL_SCORE ** (1 - by_own)
    contrast = system.against_background(guesses)
    if marks:
        lessons, centres = _lessons(marks, system.kernel, choice, contrast, unit)
        system = _System(np.vstack([system.centres, centres]), taught, background, trust)
        choice = system.among_labels(lessons._replace(targets=lessons.targets[0]))
        contrast = system.against_background(guesses, lessons._replace(targets=lessons.targets[1]))
        unit = unit * (1 + _STRICTNESS * _rejected_shares(marks, len(unit)))
    weights = np.hstack([choice, contrast / unit], dtype=np.float32)
    return {"centres": system.centres, "weights": weights}


class _Lessons(NamedTuple):
    rows: Floats
    targets: Floats
    weights: Floats


class _System:
    """The normal equations of both fits."""

    def __init__(self, centres: Floats, taught: Taught, background: Floats, trust: float) -> None:
        self.centres, self.kernel = centres, Gaussian(centres)
        counts = np.bincount(taught.labels)
        self.pictures = np.array(
            [len(np.unique(taught.pictures[taught.labels == n])) for n in range(len(counts))]
        )
        self.targets = np.eye(len(counts))[taught.labels]
        self.examples = self.kernel(taught.rows).astype(np.float64)
        self.weighted = self.examples.T * (_LABEL_WEIGHT / counts[taught.labels])
        self.background = self.kernel(background)
        evidence = min(self.pictures.mean(), _ENOUGH_PICTURES)
        self._weight = trust * _BACKGROUND_WEIGHT * evidence / max(len(background), 1)
        penalty = self.kernel(centres) + _JITTER * np.eye(len(centres))
        gram = self.weighted @ self.examples
        self._choice = gram + _CHOICE_RIDGE * penalty
        wide = self.background.astype(np.float64)
        self.gram = gram + _RIDGE * penalty + self._weight * (wide.T @ wide)

    def moments(self, guesses: Floats) -> Floats:
        return self.weighted @ self.targets + self._weight * (self.background.T @ guesses)

    def among_labels(self, lessons: _Lessons | None = None) -> Floats:
        return self._solve(self._choice, self.weighted @ self.targets, lessons)

    def against_background(self, guesses: Floats, lessons: _Lessons | None = None) -> Floats:
        return self._solve(self.gram, self.moments(guesses), lessons)

    def _solve(self, gram: Floats, moments: Floats, lessons: _Lessons | None) -> Floats:
        if lessons is not None:
            rows = self.kernel(lessons.rows).astype(np.float64)
            weighted = rows.T * lessons.weights
            gram, moments = gram + weighted @ rows, moments + weighted @ lessons.targets
        return np.linalg.solve(gram, moments)


class _HeldOut:
    """Fits that leave out some pictures' examples, as samples and as centres."""

    def __init__(self, system: _System, taught: Taught, chosen: Ints) -> None:
        self._system = system
        self._folds = np.zeros(len(taught.labels), int)
        for own in system.targets.T > 0:
            self._folds[own] = np.unique(taught.pictures[own], return_inverse=True)[1] % _FOLDS
        self._centre_folds = np.full(len(system.centres), -1)
        self._centre_folds[: len(chosen)] = self._folds[chosen]

    def typical(self, guesses: Floats) -> Floats:
        """Each label's mean score in pictures that it was not taught from."""
        system, unseen = self._system, np.zeros_like(self._system.targets)
        moments = system.moments(guesses)
        for fold in np.unique(self._folds):
            out, kept = self._folds == fold, self._centre_folds != fold
            examples, weighted = system.examples[out][:, kept], system.weighted[kept][:, out]
            unseen[out] = examples @ np.linalg.solve(
                system.gram[np.ix_(kept, kept)] - weighted @ examples,
                moments[kept] - weighted @ system.targets[out],
            )
        seen = system.examples @ system.against_background(guesses)
        unseen, seen = (
            (each * system.targets).sum(axis=0) / system.targets.sum(axis=0)
            for each in (unseen, seen)
        )
        measured = np.where(system.pictures > 1, system.pictures, 0)
        return np.maximum((measured * unseen + _UNSEEN * seen) / (measured + 1), _UNSEEN * seen)


def _lessons(
    marks: Sequence[Marked], kernel: Gaussian, choice: Floats, contrast: Floats, unit: Floats
) -> tuple[_Lessons, Floats]:
    """What marks say of regions, for both fits, and the regions that are most worth a centre.

    A mark says nothing of the other labels, so these are asked to score as they did.
    """
    rows, targets, weights, centres = [], [], [], []
    for mark in marks:
        scores: Array = kernel(mark.rows) @ np.stack([choice, contrast])
        own = scores[1, :, mark.label].copy()
        shown = own >= min(_SHOWN * own.max(), own.max()) if mark.present else np.isfinite(own)
        if mark.present:
            scores[..., mark.label] = np.maximum(scores[..., mark.label], [[1], [unit[mark.label]]])
        else:
            scores[..., mark.label] = 0
        weight = _SELECTED_WEIGHT if mark.present else _REJECTED_WEIGHT
        rows.append(mark.rows[shown])
        targets.append(scores[:, shown])
        weights.append(np.full(shown.sum(), weight / shown.sum()))
        centres.append(mark.rows[np.argsort(-own)[: 1 if mark.present else _CENTRES_A_MARK]])
    worthy = np.vstack(centres)
    lessons = _Lessons(np.vstack(rows), np.concatenate(targets, axis=1), np.concatenate(weights))
    return lessons, worthy[evenly(len(worthy), _MARK_CENTRES)]


def _rejected_shares(marks: Sequence[Marked], labels: int) -> Floats:
    """Of each label's marks, counting two more that agreed, so that one alone does little."""
    numbers, rejected = [mark.label for mark in marks], [not mark.present for mark in marks]
    return np.bincount(numbers, rejected, labels) / (np.bincount(numbers, minlength=labels) + 2)
