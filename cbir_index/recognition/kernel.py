"""Kernel ridge classification. It fits in closed form, and its scores fade to 0 far from every
example, which is what lets a recognizer say "none of these".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Ints

State: TypeAlias = dict[str, Array]

MAX_SAMPLES = 2400  # fitting takes the cube of this, and labelling an image grows with it
_RIDGE, _DECOY_RIDGE = 0.05, 0.3
# How alike two samples stay when they look the same in quite different settings.
_WITHOUT_SETTING = 0.3
_UNFAMILIAR_SHARE = 0.18
_FEW_PICTURES_SLACK = 0.3  # few pictures show little of how much a label varies
_SLACK_A_LABEL = 0.02
_HIGHEST_BAR = 0.83  # near-identical examples must not shut out all else


@dataclass(frozen=True)
class Samples:
    """One row a region: how it looks, and where it stands. Both are scaled so that a squared
    distance of 1 cuts their likeness to 1/e.
    """

    look: Floats
    setting: Floats

    @classmethod
    def join(cls, parts: Sequence["Samples"]) -> "Samples":
        return cls(
            np.concatenate([part.look for part in parts], dtype=np.float32),
            np.concatenate([part.setting for part in parts], dtype=np.float32),
        )

    def __len__(self) -> int:
        return len(self.look)

    def take(self, rows: Array) -> "Samples":
        return Samples(self.look[rows], self.setting[rows])


@dataclass(frozen=True)
class Verdicts:
    """Two numbers for each region and label, both near 1 for the label's own examples.

    `scores` weigh the labels against each other. `familiarity` asks only whether the region looks
    like the label's examples, whatever else was taught and wherever the region stands.
    """

    scores: Floats
    familiarity: Floats


class Gaussian:
    """The likeness of any rows to some centres: e to the minus squared distance."""

    def __init__(self, centres: Floats) -> None:
        self._doubled, self._squares = np.ascontiguousarray(2 * centres.T), _squares(centres)

    def __call__(self, rows: Floats) -> Floats:
        return self._unscaled(rows) * np.exp(-self._squares) * np.exp(-_squares(rows))[:, None]

    def weighted(self, rows: Floats, weights: Floats) -> Floats:
        """The same as `self(rows) @ weights`, with fewer passes over the large matrix."""
        scaled = weights * np.exp(-self._squares)[:, None]
        return (self._unscaled(rows) @ scaled) * np.exp(-_squares(rows))[:, None]

    def _unscaled(self, rows: Floats) -> Floats:
        """Rows are short, so this cannot overflow. OpenCV is four times as fast at it as NumPy."""
        products = rows @ self._doubled
        return cv2.exp(products, products) if products.size else products  # type: ignore[return-value]


class Classifier:
    def __init__(self, state: State) -> None:
        self._state = state
        self._likeness = _Likeness(Samples(state["look"], state["setting"]))

    def judge(self, regions: Samples) -> Verdicts:
        by_look, overall = self._likeness(regions)
        return Verdicts(overall @ self._state["scores"], by_look @ self._state["familiarity"])


class Fit:
    """A classifier's state, fitted to samples. Labels are numbered from 0, and -1 marks a decoy: a
    sample of no label.
    """

    def __init__(self, samples: Samples, labels: Ints) -> None:
        by_look, overall = _Likeness(samples)(samples)
        # A label with many samples trusts each one less, so that it does not drown the others.
        counts = np.bincount(labels[labels >= 0])
        ridge = np.diag(np.where(labels < 0, _DECOY_RIDGE, _RIDGE * counts[labels] / counts.mean()))
        self._labels = labels
        self._targets = (labels[:, None] == np.arange(labels.max() + 1)).astype(np.float64)
        self._inverse = np.linalg.inv(overall + ridge)
        self._own_inverse = np.zeros_like(self._inverse)
        for label in np.unique(labels):
            own = np.ix_(labels == label, labels == label)
            self._own_inverse[own] = np.linalg.inv(by_look[own] + ridge[own])
        self.state: State = {
            "look": samples.look,
            "setting": samples.setting,
            "scores": (self._inverse @ self._targets).astype(np.float32),
            "familiarity": (self._own_inverse @ self._targets).astype(np.float32),
        }

    def held_out(self, groups: Ints) -> Verdicts:
        """Each sample's verdicts had its whole group been left out, without fitting again.

        Familiarity is given for the sample's own label only.
        """
        scores, familiarity = self._targets.copy(), self._targets.copy()
        for group in np.unique(groups):
            rows = np.flatnonzero(groups == group)
            block = np.ix_(rows, rows)
            scores[rows] -= np.linalg.solve(self._inverse[block], self.state["scores"][rows])
            familiarity[rows] -= np.linalg.solve(
                self._own_inverse[block], self.state["familiarity"][rows]
            )
        return Verdicts(scores, familiarity)

    def least_familiarity(self, pictures: Ints, *, floor: float) -> Floats:
        """For each label, the familiarity that nearly all its samples reach when their picture is
        left out. The more labels, the likelier a region is one of them, and the lower the bar.

        `floor` is the lowest bar, and that of a label taught from a single picture.
        """
        familiarity = self.held_out(pictures).familiarity
        limits = np.zeros(familiarity.shape[1])
        share = _UNFAMILIAR_SHARE / len(limits) ** 1.5
        for label in range(len(limits)):
            own = self._labels == label
            if (count := len(np.unique(pictures[own]))) > 1:
                reached = min(np.quantile(familiarity[own, label], share), _HIGHEST_BAR)
                limits[label] = reached * (1 - _FEW_PICTURES_SLACK / count)
        return np.maximum(limits * (1 - _SLACK_A_LABEL * min(len(limits) - 1, 6)), floor)


def evenly(count: int, wanted: int) -> Ints:
    """Up to `wanted` positions, spread over `count`."""
    wanted = min(count, wanted)
    return (2 * np.arange(wanted) + 1) * count // (2 * max(wanted, 1))


def fair_shares(labels: Ints, budget: int) -> Ints:
    """The rows to keep when only `budget` fit: the labels with the most give theirs up first."""
    values, counts = np.unique(labels, return_counts=True)
    limits = np.arange(1, counts.max() + 1)
    limit = max(1, int((np.minimum(counts, limits[:, None]).sum(axis=1) <= budget).sum()))
    rows = [np.flatnonzero(labels == value) for value in values]
    return np.sort(np.concatenate([own[evenly(len(own), limit)] for own in rows]))


def distances(rows: Floats, others: Floats) -> Floats:
    """Squared distances between all pairs of rows."""
    return np.maximum(_squares(rows)[:, None] + _squares(others) - 2 * (rows @ others.T), 0)


class _Likeness:
    def __init__(self, samples: Samples) -> None:
        self._look, self._setting = Gaussian(samples.look), Gaussian(samples.setting)

    def __call__(self, regions: Samples) -> tuple[Floats, Floats]:
        """The kernel by look alone, and by look and setting together."""
        look, setting = self._look(regions.look), self._setting(regions.setting)
        return look, look * (_WITHOUT_SETTING + (1 - _WITHOUT_SETTING) * setting)


def _squares(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)
