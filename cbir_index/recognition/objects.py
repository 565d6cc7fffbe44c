"""Objects by `classic` and `learned`: name a picture's figure and each of its parts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Ints, Mask
from cbir_index.recognition.boxes import around, figure_box, fit_correction
from cbir_index.recognition.contrast import EXPLAINED, Contrast, Marked, fit_contrast
from cbir_index.recognition.example import mostly
from cbir_index.recognition.kernel import MAX_SAMPLES, Classifier, Fit, Samples, State, fair_shares
from cbir_index.recognition.looks import BACKGROUND_PICTURES, Course, Looks
from cbir_index.recognition.options import PRESENT
from cbir_index.recognition.regions import Balance, flipped, has_model, row_scales
from cbir_index.recognition.results import FoundObject
from cbir_index.recognition.ridge import Taught


class _Tuning(NamedTuple):
    balance: Balance
    least_familiarity: float
    # A factor on the score that parts taught objects, which are harder impostors than most things.
    bar: float


_SAMPLES_AN_EXAMPLE = 2
_JUST_ABSENT = PRESENT - 0.1
_SCORE_BARS = np.linspace(0.1, 0.5, 41)

# The rest were chosen on the `objects` photos and caltech25.
_OUTLINED = _Tuning(Balance(80, 0.15, 2.5, 0, 0.35, 2.5, 0), least_familiarity=0.32, bar=0.895)
# In a whole photo the figure is a guess, and the layout is not.
_WHOLE = _Tuning(Balance(150, 0.3, 0.7, 0, 0.6, 0.7, 0), least_familiarity=0.55, bar=0.84)
_LEARNED = _Tuning(Balance(146, 0.03, 0.3, 0.7, 0.03, 0.2, 0.6), least_familiarity=0.32, bar=0.8)
_CUT_OUT_LENIENCY = 0.8
_RIVAL = 0.5  # how much of the next best label's score counts against a label
_SOFTNESS = 0.08
_LOW_BAR_BONUS = 0.05
_SETTING = 0.5  # what the setting counts for against the background
_TRUST = 0.2  # in a full background, which has few regions beside the examples
# The more of the background is like no label, the more a region has to stand out from it.
_UNEXPLAINED_SHARES, _LEAST_CONTRASTS = (0.5, 0.85), (0.3, 0.5)


class FittedObjects:
    def __init__(self, state: State) -> None:
        self._state = state
        self.labels: list[str] = state["labels"].tolist()
        self._classifier = Classifier(state)
        self._contrast = Contrast(state) if "centres" in state else None

    def find(self, pictures: Sequence[Looks], least: float) -> list[list[FoundObject]]:
        """For each picture, the labels of at least this probability, best first."""
        ends = np.cumsum([len(each.regions) for each in pictures])
        probabilities = self._probabilities(_seen(self._state, pictures))
        return [
            [each for each in self._named(own, looks) if each.probability >= least]
            if own.max() >= least
            else []
            for looks, own in zip(pictures, np.split(probabilities, ends[:-1]), strict=True)
        ]

    def _named(self, probabilities: Floats, looks: Looks) -> list[FoundObject]:
        named = np.where(probabilities[1:].max(axis=1) >= PRESENT, probabilities[1:].argmax(1), -1)
        in_parts = set(named.tolist()) - {-1}
        # A region shows one object at most, and where parts show several, the whole is a mixture.
        best = np.minimum(probabilities[0], _JUST_ABSENT)
        if len(in_parts) <= 1:
            best[probabilities[0].argmax()] = probabilities[0].max()
        places = [figure_box(looks, self._state["correction"])] * len(self.labels)
        for label in in_parts:
            own = np.flatnonzero(named == label) + 1
            if (by_part := probabilities[own, label].max()) > best[label]:
                best[label], places[label] = by_part, around(looks.boxes[own])
        order = np.argsort(-best, kind="stable")
        return [FoundObject(self.labels[n], float(best[n]), places[n]) for n in order]

    def _probabilities(self, regions: Samples) -> Floats:
        """Scores as percentages that reach 50 only where a label clears all of its bars."""
        verdicts = self._classifier.judge(regions)
        bar = float(self._state["least_score"])
        by_score = np.interp(_leads(verdicts.scores), [-1, 0, bar, 1], [0, 1, PRESENT, 100])
        cleared = verdicts.familiarity / self._state["least_familiarity"]
        if self._contrast:
            contrast = self._contrast.scores(_joined(regions)).contrast
            cleared = np.minimum(cleared, contrast / self._state["least_contrast"])
        doubted = np.minimum(by_score, _JUST_ABSENT * (1 + np.maximum(cleared, 0)) / 2)
        return np.where(cleared >= 1, by_score, doubted)


def fit_objects(course: Course) -> State:
    labels, numbers = course.label_numbers()
    lessons, pictures = course.lessons, course.picture_numbers()
    cut_outs = mostly([each.alone for each in lessons], numbers)
    by_model, outlined = has_model(lessons[0].picture), np.array([e.outlined for e in lessons])
    tuning = _LEARNED if by_model else _mixed_tuning(outlined.mean())
    look, setting = row_scales(tuning.balance, by_model)
    # A cut-out has no setting.
    state = {"labels": labels, "look_scales": look, "setting_scales": setting * (not cut_outs)}
    kept = fair_shares(numbers, MAX_SAMPLES // _SAMPLES_AN_EXAMPLE)
    samples = _seen(state, [lessons[n].picture._replace(regions=lessons[n].rows) for n in kept])
    origins = np.repeat(kept, _SAMPLES_AN_EXAMPLE)
    taught = Taught(_joined(samples), numbers[origins], pictures[origins])
    decoys = np.zeros(len(origins), bool)
    if not by_model and 2 * len(samples) <= MAX_SAMPLES:
        samples, origins, decoys = _varied(samples, origins, outlined[origins])
    fit = Fit(samples, np.where(decoys, -1, numbers[origins]))
    least_familiarity = fit.least_familiarity(pictures[origins], floor=tuning.least_familiarity)
    least_score = tuning.bar * _least_score(fit, numbers[origins], pictures[origins], ~decoys)
    # Held-out cut-outs resemble each other more than any object in a photo resembles them.
    leniency = _CUT_OUT_LENIENCY if cut_outs else 1
    state |= fit.state | {
        "least_familiarity": leniency * least_familiarity,
        "least_score": np.array(leniency * least_score),
        "correction": fit_correction(lessons, pictures),
    }
    if background := course.background:
        marks = [
            Marked(_joined(_seen(state, [looks])), labels.tolist().index(label), present)
            for looks, label, present in course.marks
        ]
        trust = _TRUST * len(background) / BACKGROUND_PICTURES
        rows = _joined(_seen(state, background))
        state |= fit_contrast(taught, rows, marks, trust=trust)
        unexplained = (Contrast(state).scores(rows).contrast.max(axis=1) < EXPLAINED).mean()
        state["least_contrast"] = np.interp([unexplained], _UNEXPLAINED_SHARES, _LEAST_CONTRASTS)
    return state


def _mixed_tuning(outlined_share: float) -> _Tuning:
    ends = [np.hstack(each) for each in (_OUTLINED, _WHOLE)]
    *balance, familiarity, bar = np.average(ends, 0, [outlined_share, 1 - outlined_share]).tolist()
    return _Tuning(Balance(*balance), familiarity, bar)


def _varied(samples: Samples, origins: Ints, outlined: Mask) -> tuple[Samples, Ints, Mask]:
    """More samples, their origins, and which are decoys. An outlined object may face either way.
    A whole photo upside down is a decoy: it has the object's colors and clutter, but not its shape.
    """
    whole = ~outlined & (np.arange(len(origins)) % _SAMPLES_AN_EXAMPLE == 0)
    parts = samples, flipped(samples.take(outlined), 1), flipped(samples.take(whole), 0)
    decoys = np.repeat([False, False, True], [len(part) for part in parts])
    return Samples.join(parts), np.r_[origins, origins[outlined], origins[whole]], decoys


def _seen(state: State, pictures: Sequence[Looks]) -> Samples:
    """The regions of these pictures, each in its setting."""
    counts = [len(each.regions) for each in pictures]
    return Samples(
        np.vstack([each.regions for each in pictures]) * state["look_scales"],
        np.repeat([each.setting for each in pictures], counts, axis=0) * state["setting_scales"],
    )


def _joined(samples: Samples) -> Floats:
    return np.hstack([samples.look, samples.setting * _SETTING**0.5])


def _leads(scores: Floats) -> Floats:
    """Each score less a part of the best other one. What was never taught is a bit like several."""
    second, first = np.sort(np.pad(scores, ((0, 0), (2, 0))))[:, -2:].T[..., None]
    return scores - _RIVAL * np.where(scores < first, first, second)


def _least_score(fit: Fit, labels: Ints, pictures: Ints, real: Mask) -> float:
    """The score that best parts the examples from impostors. Both come from the teaching data: a
    sample whose picture is left out of the fit, and a sample whose whole label is.
    """
    unseen = _leads(fit.held_out(pictures).scores)
    genuine = unseen.max(axis=1)[real & (unseen.argmax(axis=1) == labels)]
    impostors = _leads(fit.held_out(labels).scores).max(axis=1)[real]
    if not len(genuine):
        return float(_SCORE_BARS[0])
    misses = np.tanh((_SCORE_BARS[:, None] - genuine) / _SOFTNESS).sum(axis=1)
    alarms = np.tanh((impostors - _SCORE_BARS[:, None]) / _SOFTNESS).sum(axis=1)
    # In a gap between the two, the bar goes low: new pictures score less than held-out ones.
    cost = (misses + alarms) / real.sum() + _LOW_BAR_BONUS * _SCORE_BARS
    return float(_SCORE_BARS[cost.argmin()])
