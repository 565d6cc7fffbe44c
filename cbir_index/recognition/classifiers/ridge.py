"""Kernel ridge regression on a subset of centres (Nyström), so fitting and scoring stay quick."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Ints
from cbir_index.recognition.classifiers.kernel import GaussianKernel, fair_shares

_FOLDS = 4
_JITTER = 1e-4  # keeps equal centres from making a system singular

# The rest were chosen on the `scenes` photos, with 1 to 50 examples of 2 to 7 concepts.
_BACKGROUND_CENTRES = 84
_RIDGE, _CHOICE_RIDGE = 0.2, 0.05
_LABEL_WEIGHT = 50.0  # of all the examples of a label together
_BACKGROUND_WEIGHT = 10.0  # for each picture that a label was taught from, up to:
_ENOUGH_PICTURES = 40
_UNSEEN = 0.22  # what a new picture scores beside a label's only one


class Samples(NamedTuple):
    """A row for each taught region, with the numbers of its label and of its picture."""

    rows: Floats
    labels: Ints
    pictures: Ints


class WeightedSamples(NamedTuple):
    """More rows, each with a target for every label."""

    rows: Floats
    targets: Floats
    weights: Floats


class RidgeSystem:
    """The normal equations of two fits: among the labels, and against the background too."""

    def __init__(
        self,
        samples: Samples,
        background: Floats,
        trust: float,
        most_centres: int,
        more_centres: Sequence[Floats] = (),
    ) -> None:
        """`trust` is the background's weight, from 0 to 1. `most_centres` are from the samples."""
        self.samples, self.arguments = samples, (samples, background, trust, most_centres)
        self.chosen = fair_shares(samples.labels, most_centres)
        others = np.random.RandomState(0).permutation(len(background))[:_BACKGROUND_CENTRES]
        self.centres = np.vstack([samples.rows[self.chosen], background[others], *more_centres])
        self.kernel, counts = GaussianKernel(self.centres), np.bincount(samples.labels)
        self.targets = np.eye(len(counts))[samples.labels]
        self.pictures = np.zeros(len(counts), int)  # how many each label was taught from
        self.picture_folds = np.zeros(len(samples.labels), int)
        for label, own in enumerate(self.targets.T > 0):
            numbers = np.unique(samples.pictures[own], return_inverse=True)[1]
            self.pictures[label], self.picture_folds[own] = numbers.max() + 1, numbers % _FOLDS
        self._examples = self.kernel(samples.rows).astype(np.float64)
        self._weighted = self._examples.T * (_LABEL_WEIGHT / counts[samples.labels])
        self.background = self.kernel(background)
        evidence = min(self.pictures.mean(), _ENOUGH_PICTURES)
        self._weight = trust * _BACKGROUND_WEIGHT * evidence / max(len(background), 1)
        penalty = self.kernel(self.centres) + _JITTER * np.eye(len(self.centres))
        gram, wide = self._weighted @ self._examples, self.background.astype(np.float64)
        self._among_labels = gram + _CHOICE_RIDGE * penalty
        self._against_background = gram + _RIDGE * penalty + self._weight * (wide.T @ wide)

    def solve(self, guesses: Floats | None = None, more: WeightedSamples | None = None) -> Floats:
        """The centres' weights: among the labels, or against a background with these targets."""
        gram, moments = self._equations(guesses)
        if more is not None:
            rows = self.kernel(more.rows).astype(np.float64)
            weighted = rows.T * more.weights
            gram, moments = gram + weighted @ rows, moments + weighted @ more.targets
        return np.linalg.solve(gram, moments)

    def held_out(self, folds: Ints, guesses: Floats | None = None) -> Floats:
        """Each sample's scores when its fold is left out, as samples and as centres."""
        (gram, moments), scores = self._equations(guesses), np.zeros_like(self.targets)
        for fold in np.unique(folds):
            out, kept = folds == fold, np.ones(len(gram), bool)
            kept[: len(self.chosen)] = ~out[self.chosen]
            examples, weighted = self._examples[out][:, kept], self._weighted[kept][:, out]
            scores[out] = examples @ np.linalg.solve(
                gram[np.ix_(kept, kept)] - weighted @ examples,
                moments[kept] - weighted @ self.targets[out],
            )
        return scores

    def typical(self, guesses: Floats, weights: Floats) -> Floats:
        """Each label's mean score in pictures that it was not taught from, for `solve(guesses)`."""
        unseen, seen = (
            (each * self.targets).sum(axis=0) / self.targets.sum(axis=0)
            for each in (self.held_out(self.picture_folds, guesses), self._examples @ weights)
        )
        measured = np.where(self.pictures > 1, self.pictures, 0)
        return np.maximum((measured * unseen + _UNSEEN * seen) / (measured + 1), _UNSEEN * seen)

    def _equations(self, guesses: Floats | None) -> tuple[Floats, Floats]:
        moments = self._weighted @ self.targets
        if guesses is None:
            return self._among_labels, moments
        return self._against_background, moments + self._weight * (self.background.T @ guesses)
