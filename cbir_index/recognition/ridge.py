"""Kernel ridge regression on a few hundred centres, which keeps fitting and scoring quick."""

from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Ints
from cbir_index.recognition.kernel import Gaussian

_FOLDS = 4
_JITTER = 1e-4  # keeps equal centres from making a system singular

# The rest were chosen on the `scenes` photos, with 1 to 50 examples of 2 to 7 concepts.
_RIDGE, _CHOICE_RIDGE = 0.2, 0.05
_LABEL_WEIGHT = 50.0  # of all the examples of a label together
_BACKGROUND_WEIGHT = 10.0  # for each picture that a label was taught from, up to:
_ENOUGH_PICTURES = 40
_UNSEEN = 0.22  # what a new picture scores beside a label's only one


class Taught(NamedTuple):
    """A row for each region, with the numbers of its label and of its picture."""

    rows: Floats
    labels: Ints
    pictures: Ints


class Extra(NamedTuple):
    """More samples, with a target for every label."""

    rows: Floats
    targets: Floats
    weights: Floats


class System:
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

    def among_labels(self, extra: Extra | None = None) -> Floats:
        return self._solve(self._choice, self.weighted @ self.targets, extra)

    def against_background(self, guesses: Floats, extra: Extra | None = None) -> Floats:
        return self._solve(self.gram, self.moments(guesses), extra)

    def _solve(self, gram: Floats, moments: Floats, extra: Extra | None) -> Floats:
        if extra is not None:
            rows = self.kernel(extra.rows).astype(np.float64)
            weighted = rows.T * extra.weights
            gram, moments = gram + weighted @ rows, moments + weighted @ extra.targets
        return np.linalg.solve(gram, moments)


class HeldOut:
    """Fits that leave out some pictures' examples, as samples and as centres."""

    def __init__(self, system: System, taught: Taught, chosen: Ints) -> None:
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
