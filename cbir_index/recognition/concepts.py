"""Scene concepts by `classic` and `learned`: a label or none for each cell of a grid."""

from collections.abc import Sequence

import numpy as np

from cbir_index.arrays import Array, Floats, Ints
from cbir_index.recognition.cells import Metric, has_patches, shared
from cbir_index.recognition.contrast import EXPLAINED, Contrast, Marked, Scores, fit_contrast
from cbir_index.recognition.example import mostly
from cbir_index.recognition.kernel import MAX_SAMPLES, State, fair_shares
from cbir_index.recognition.looks import BACKGROUND_PICTURES, Course, Looks
from cbir_index.recognition.ridge import Taught

UNKNOWN = -1
_ENOUGH_BACKGROUND = 128  # pictures, for it to count fully

# The rest were chosen on the `scenes` photos, taught by boxes and by crops.
_KNOWN_ALONE, _KNOWN_BESIDE_MODEL = 0.56, 0.45  # the contrast from which a cell is known
_LEAST_LIKENESS = 0.45  # to the examples, whatever the background says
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
_LEAST_LIKENESS_TO_CROPS = 0.3  # with a model


class FittedConcepts:
    def __init__(self, state: State) -> None:
        self.labels: list[str] = state["labels"].tolist()
        self._state, self._contrast = state, Contrast(state)
        self._metric = Metric(int(state["width"]), bool(state["swatches"]))

    def label_cells(self, pictures: Sequence[Looks]) -> Ints:
        """For each picture and cell, a position in `labels`, or UNKNOWN."""
        state = self._state
        choice, contrast = self.scores(np.stack([each.cells for each in pictures]))
        best, contrast = choice.argmax(axis=-1), contrast * state["raise"]
        own = np.take_along_axis(contrast, best[..., None], axis=-1)[..., 0]
        known = own + state["leniency"] * (_total(contrast) - own) >= state["least_contrast"]
        return np.where(known & (_total(choice) >= state["least_likeness"]), best, UNKNOWN)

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
        agreed = shared(both.reshape(*cells.shape[:2], -1), self._metric.ties(rows))
        return Scores(*np.split(agreed, 2, axis=-1))


def fit_concepts(course: Course) -> State:
    labels, numbers = course.label_numbers()
    pictures, lessons = course.picture_numbers(), course.lessons
    swatches, width = mostly([each.alone for each in lessons], numbers), lessons[0].rows.shape[1]
    cropped = np.bincount(numbers, [not each.outlined for each in lessons]) / np.bincount(numbers)
    metric = Metric(width, swatches)
    # What surrounds the examples stands in for a collection that is small or has no images.
    around = [lessons[n].picture for n in np.unique(pictures, return_index=True)[1]]
    cells = np.stack([each.cells for each in [*course.background, *around][:BACKGROUND_PICTURES]])
    background = metric.pictures(cells)
    ties, trust = metric.ties(background), min(len(cells) / _ENOUGH_BACKGROUND, 1)
    state = fit_contrast(
        _taught(course, metric),
        background.reshape(-1, background.shape[-1]),
        [
            Marked(metric.pictures(looks.cells[None])[0], labels.tolist().index(label), present)
            for looks, label, present in course.marks
        ],
        trust=trust * _TRUST_FOR_CROPS ** np.sqrt(cropped.mean()),
        smooth=lambda flat: shared(flat.reshape(*cells.shape[:2], -1), ties).reshape(flat.shape),
    )
    state |= {"labels": labels, "width": np.array(width), "swatches": np.array(swatches)}
    contrast = FittedConcepts(state).scores(cells).contrast
    return state | _bars(contrast, cropped, trust, has_patches(width))


def _taught(course: Course, metric: Metric) -> Taught:
    """Each label gets an equal part of the budget, spread over its examples."""
    labels, numbers = course.label_numbers()
    kept = fair_shares(numbers, MAX_SAMPLES)
    quotas = np.maximum(1, MAX_SAMPLES // len(labels) // np.bincount(numbers[kept]))
    parts = [metric.lesson(course.lessons[n], quotas[numbers[n]]) for n in kept]
    origins = np.repeat(kept, [len(part) for part in parts])
    return Taught(np.vstack(parts), numbers[origins], course.picture_numbers()[origins])


def _bars(contrast: Floats, cropped: Floats, trust: float, by_model: bool) -> State:
    """What a cell has to reach, from the background's scores and each label's share of crops."""
    best = np.quantile(contrast, _BEST_CELLS, axis=(0, 1))
    raised = best.clip(1 / _MOST_RAISE, 1) ** (-trust * cropped)
    unexplained = ((contrast * raised).max(axis=-1) < EXPLAINED).mean()
    likeness = _LEAST_LIKENESS_TO_CROPS if by_model and cropped.any() else _LEAST_LIKENESS
    return {
        "raise": raised.astype(np.float32),
        "leniency": trust * np.interp([unexplained], [_NEARLY_NONE, _MUCH], [_LENIENCY, 0]),
        "least_contrast": np.array(_KNOWN_BESIDE_MODEL if by_model else _KNOWN_ALONE),
        "least_likeness": np.array(likeness),
    }


def _total(scores: Floats) -> Floats:
    return np.maximum(scores, 0).sum(axis=-1)
