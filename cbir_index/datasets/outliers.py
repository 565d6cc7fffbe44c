"""Images that do not fit their label, or anything else, from their vectors alone.

Every image meets a bounded number of others, so the time grows linearly. The rows should come in
an order that means nothing, such as that of their hashes: the first ones serve as a sample.
The constants were chosen on Caltech and Corel photos with planted faults, for 2 to 100 labels.
"""

from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Ints, Mask, unit_length
from cbir_index.store.index.neighbours import nearest_among

FEWEST_A_LABEL = 5  # Fewer images do not show what a label looks like.
FEWEST_UNLABELLED = 12
SAMPLE = 2048  # images that `isolation` compares with
UNUSUAL = 2.5  # deviations from the median, from which an image is flagged

_SHRINKAGE = 0.2
_RIVALS = 3  # other labels that an image is compared with
_EXAMPLES_A_LABEL = 128
_NEAREST_EXAMPLES = 3
_CENTRE_SHARE = 0.6  # of a fit; the rest comes from the nearest examples
_RIVAL_WEIGHT = 0.6
# On Caltech photos with `fast`, shrunk copies had cosines from 0.84, and other photos up to 0.67.
_LEAST_FOR_A_COPY = 0.8
_AT_HOME = 0.85
_LEAST_SKILL = 0.25  # of the way from chance to naming every label rightly
_MEDIAN_TO_DEVIATION = 1.4826
_NEIGHBOUR = 15  # far enough that a few outliers of one kind do not vouch for each other
_ROWS_AT_ONCE = 4096


class LabelFits(NamedTuple):
    """How well each image fits its own label and the best other one. A typical member has 1."""

    own: Floats
    rival: Floats
    rival_label: Ints

    def mislabelling(self) -> Floats:
        """How much better another label fits, as a z-score; 0 where none does."""
        return np.where(self.rival > self.own, z_scores(self.rival - self.own), 0)

    def outlyingness(self) -> Floats:
        """How badly all labels fit, as a z-score. It is 0 for a mislabelled image."""
        outlyingness = z_scores(-self.own - _RIVAL_WEIGHT * np.maximum(self.own, self.rival))
        return np.where((self.mislabelling() > UNUSUAL) & (self.rival > _AT_HOME), 0, outlyingness)

    def are_separable(self, labels: int) -> bool:
        """Whether the labels can be told from the vectors at all. Folders by month cannot."""
        return float(np.mean(self.own > self.rival)) > 1 / labels + _LEAST_SKILL * (1 - 1 / labels)


def z_scores(values: Floats, usual: Floats | None = None) -> Floats:
    """Robust z-scores: the outliers themselves move neither the median nor the spread."""
    usual = values if usual is None else usual
    spread = _MEDIAN_TO_DEVIATION * np.median(abs(usual - np.median(usual)))
    return (values - np.median(usual)) / max(spread, 1e-3)


def label_fits(vectors: Floats, labels: Ints) -> LabelFits:
    """How well each image fits its own label, and the best other one.

    `labels` counts from 0: two or more, each with `FEWEST_A_LABEL` images. An image is always
    left out of its own label, so that it cannot vouch for itself, and its copies out of the others.
    """
    members = _groups(labels)
    plain = unit_length(vectors.astype(np.float32, copy=False))
    copy_from = _copy_similarity(plain, members)
    vectors = _discriminant(vectors, members)
    sums = np.stack([vectors[rows].sum(axis=0) for rows in members])
    likely = nearest_among(unit_length(sums), vectors, min(_RIVALS + 1, len(members)))[1]
    # Each image's own label comes first, and then its rivals.
    others = np.argsort(likely == labels[:, None], axis=1, kind="stable")[:, :-1]
    candidates = np.c_[labels, np.take_along_axis(likely, others, axis=1)]
    fits = np.zeros(candidates.shape, np.float32)
    for label, places in enumerate(_groups(candidates.ravel())):
        for part in np.array_split(places, 1 + len(places) // _ROWS_AT_ONCE):
            rows, column = np.divmod(part, candidates.shape[1])
            examples, own = members[label][:_EXAMPLES_A_LABEL], (column == 0)[:, None]
            copies = ~own & (plain[rows] @ plain[examples].T >= copy_from)
            centres = unit_length(sums[label] - vectors[rows] * own - copies @ vectors[examples])
            to_centre = np.einsum("ij,ij->i", vectors[rows], centres)
            to_examples = _to_examples(vectors, rows, examples, copies)
            fits.flat[part] = _CENTRE_SHARE * to_centre + (1 - _CENTRE_SHARE) * to_examples
    # A varied label asks less of its members than a uniform one.
    typical = np.array([np.median(fits[rows, 0]) for rows in members]).clip(min=0.05)
    fits /= np.sqrt(typical * np.median(typical))[candidates]
    best = np.arange(len(fits)), 1 + fits[:, 1:].argmax(axis=1)
    return LabelFits(fits[:, 0], fits[best], candidates[best])


def isolation(vectors: Floats, sample: Floats) -> Floats:
    """The cosine distance from each vector to a near one of the sample, which may include it."""
    neighbour = min(_NEIGHBOUR, len(sample) // 4) + 1
    similarity = unit_length(vectors) @ unit_length(sample).T
    return 1 - np.partition(similarity, -neighbour, axis=1)[:, -neighbour]


def _groups(labels: Ints) -> list[Ints]:
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def _discriminant(vectors: Floats, members: list[Ints]) -> Floats:
    """Shrink the directions in which images of one label differ, as Fisher's discriminant does."""
    count, width = vectors.shape
    scatter = np.zeros((width, width))
    for rows in members:
        # At full length, an outlier's offset would shrink the very direction that gives it away.
        offsets = unit_length(vectors[rows] - vectors[rows].mean(axis=0))
        scatter += offsets.T @ offsets
    variances, directions = np.linalg.eigh(scatter / count)
    shrinkage = _SHRINKAGE + (width / count) ** 2  # Few images say little about many directions.
    scale = np.sqrt(variances.clip(min=0) + shrinkage * variances.mean() + 1e-9)
    return unit_length(vectors @ (directions / scale).astype(np.float32))


def _copy_similarity(vectors: Floats, members: list[Ints]) -> float:
    """The cosine from which images count as copies: halfway from a usual nearest neighbour to 1."""
    samples = (rows[:_EXAMPLES_A_LABEL] for rows in members)
    nearest = [np.sort(vectors[rows] @ vectors[rows].T)[:, -2] for rows in samples]
    return max(_LEAST_FOR_A_COPY, (1 + float(np.median(np.concatenate(nearest)))) / 2)


def _to_examples(vectors: Floats, rows: Ints, examples: Ints, left_out: Mask) -> Floats:
    similarity = vectors[rows] @ vectors[examples].T
    similarity[left_out | (rows[:, None] == examples)] = -1
    return np.partition(similarity, -_NEAREST_EXAMPLES)[:, -_NEAREST_EXAMPLES:].mean(axis=1)
