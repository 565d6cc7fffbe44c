"""Objects: a label or none for a picture's foreground, and for each of its parts."""

from collections.abc import Sequence

import numpy as np

from cbir_index.arrays import Floats
from cbir_index.extractors.region_features.masks import coverage
from cbir_index.extractors.region_features.record import GRID, RegionFeatures
from cbir_index.extractors.region_features.regions import (
    FeatureExtractor,
    FeatureWeights,
    has_model,
    mirrored,
)
from cbir_index.recognition.classifiers.box_regression import around, fit_correction, foreground_box
from cbir_index.recognition.classifiers.kernel import MAX_SAMPLES, State, fair_shares
from cbir_index.recognition.classifiers.positive_unlabelled import (
    EXPLAINED,
    KernelClassifier,
    MarkedImage,
    fit_classifier,
)
from cbir_index.recognition.classifiers.ridge import RidgeSystem, Samples
from cbir_index.recognition.classifiers.training_set import (
    BACKGROUND_PICTURES,
    ExampleFeatures,
    TrainingSet,
)
from cbir_index.recognition.examples.example import Example
from cbir_index.recognition.options import PRESENT
from cbir_index.recognition.results import FoundObject

_SAMPLES_AN_EXAMPLE = 2
_LABEL_FOLDS = 10
_JUST_ABSENT = PRESENT - 0.1
_LEADS = np.linspace(0.1, 0.5, 41)  # among which the threshold is chosen

# The rest were chosen on the `objects` photos and caltech25.
_CENTRES = 1200  # With 300, top-1 without a model is 0.04 lower.
_OUTLINED = FeatureWeights(
    color_unit=80, hog=0.15, histograms=2.5, context_hog=0.175, context_histograms=1.25
)
# In a whole photo the foreground is a guess, and the layout is not.
_WHOLE = FeatureWeights(
    color_unit=150, hog=0.3, histograms=0.7, context_hog=0.3, context_histograms=0.35
)
_LEARNED = FeatureWeights(
    color_unit=146,
    hog=0.03,
    histograms=0.3,
    model=0.7,
    context_hog=0.015,
    context_histograms=0.1,
    context_model=0.3,
)
# Factors on the lead that parts taught objects, which are harder impostors than most things.
_LEAD_ALONE, _LEAD_BESIDE_MODEL = 0.91, 0.79
_CUT_OUT_LENIENCY = 0.8  # Cut-outs resemble each other more than an object in a photo does them.
_RIVAL = 0.5  # how much of the next best label's score counts against a label
_SOFTNESS = 0.08  # of the step from a miss to a hit
_LOW_LEAD_BONUS = 0.05
_MISSED_SHARE = 0.18  # of a lone label's held-out examples, which score below its threshold
_FEW_PICTURES_SLACK = 0.3  # few pictures show little of how much a label varies
_SLACK_A_LABEL, _MOST_SLACK = 0.02, 0.12
_HIGHEST_SCORE = 0.83  # near-identical examples must not shut out all else
_LOWEST_SCORE, _LOWEST_OF_WHOLE = 0.22, 0.28  # they decide for a label with a single picture
_TRUST = 0.2  # in a full background, which has few regions beside the examples
# The more of the background is like no label, the more a region has to stand out from it.
_UNEXPLAINED_SHARES, _LEAST_CONTRASTS = (0.5, 0.85), (0.3, 0.5)


class ObjectClassifier:
    def __init__(self, state: State) -> None:
        self._state, self._classifier = state, KernelClassifier(state)

    def find(self, pictures: Sequence[RegionFeatures], least: float) -> list[list[FoundObject]]:
        """For each picture, the labels of at least this probability, best first."""
        ends = np.cumsum([len(each.regions) for each in pictures])
        probabilities = self._probabilities(_in_context(pictures, self._state["scales"]))
        return [
            [each for each in self._named(own, features) if each.probability >= least]
            if own.max() >= least
            else []
            for features, own in zip(pictures, np.split(probabilities, ends[:-1]), strict=True)
        ]

    def _named(self, probabilities: Floats, features: RegionFeatures) -> list[FoundObject]:
        named = np.where(probabilities[1:].max(axis=1) >= PRESENT, probabilities[1:].argmax(1), -1)
        in_parts, labels = set(named.tolist()) - {-1}, self._state["labels"].tolist()
        # A region shows one object at most, and where parts show several, the whole is a mixture.
        best = np.minimum(probabilities[0], _JUST_ABSENT)
        if len(in_parts) <= 1:
            best[probabilities[0].argmax()] = probabilities[0].max()
        places = [foreground_box(features, self._state["correction"])] * len(labels)
        for label in in_parts:
            own = np.flatnonzero(named == label) + 1
            if (by_part := probabilities[own, label].max()) > best[label]:
                best[label], places[label] = by_part, around(features.boxes[own])
        order = np.argsort(-best, kind="stable")
        return [FoundObject(labels[n], float(best[n]), places[n]) for n in order]

    def _probabilities(self, rows: Floats) -> Floats:
        """Scores as percentages that reach 50 only where a label clears all of its thresholds."""
        state, (choice, contrast) = self._state, self._classifier.scores(rows)
        leads = [-1, 0, float(state["least_lead"]), 1]
        by_lead = np.interp(_leads(choice), leads, [0, 1, PRESENT, 100])
        cleared = np.minimum(choice / state["least_scores"], contrast / state["least_contrast"])
        doubted = np.minimum(by_lead, _JUST_ABSENT * (1 + np.maximum(cleared, 0)) / 2)
        return np.where(cleared >= 1, by_lead, doubted)


def describe_object(extractor: FeatureExtractor, example: Example) -> ExampleFeatures:
    """The object as it will be found in a query, and as the user outlined it."""
    mask = example.mask
    rows = np.stack([*map(extractor.describe_region, (extractor.foreground_within(mask), mask))])
    covered = coverage(mask, GRID, GRID).ravel()
    return ExampleFeatures(rows, covered, extractor.features, example.cut_out, not mask.all())


def fit_objects(training: TrainingSet) -> State:
    examples, names, _, pictures, background, marks = training
    by_model, cut_outs = has_model(examples[0].picture), training.without_context()
    outlined = np.mean([each.outlined for each in examples])
    mixed = FeatureWeights(*np.average([_OUTLINED, _WHOLE], 0, [outlined, 1 - outlined]).tolist())
    scales = (_LEARNED if by_model else mixed).scales()
    if cut_outs:
        scales[-len(examples[0].picture.context) :] = 0
    rows, trust = _in_context(background, scales), _TRUST * len(background) / BACKGROUND_PICTURES
    system = RidgeSystem(_samples(training, scales, by_model), rows, trust, _CENTRES)
    marked = [MarkedImage(_in_context([each], scales), label, has) for each, label, has in marks]
    state = fit_classifier(system, marked)
    contrast = KernelClassifier(state).scores(rows).contrast
    unexplained = (contrast.max(axis=1) < EXPLAINED).sum() / max(len(rows), 1)
    unseen, leniency = system.held_out(system.picture_folds), _CUT_OUT_LENIENCY if cut_outs else 1
    factor = leniency * (_LEAD_BESIDE_MODEL if by_model else _LEAD_ALONE)
    lowest = np.interp(by_model or outlined, [0, 1], [_LOWEST_OF_WHOLE, _LOWEST_SCORE])
    return state | {
        "labels": names,
        "scales": scales,
        "least_lead": np.array(factor * _least_lead(system, unseen)),
        "least_scores": np.maximum(leniency * _least_scores(system, unseen), lowest),
        "least_contrast": np.interp([unexplained], _UNEXPLAINED_SHARES, _LEAST_CONTRASTS),
        "correction": fit_correction(examples, pictures),
    }


def _samples(training: TrainingSet, scales: Floats, by_model: bool) -> Samples:
    """The examples' rows. An outlined object may face either way, which a model knows already."""
    examples, kept = (
        training.examples,
        fair_shares(training.labels, MAX_SAMPLES // _SAMPLES_AN_EXAMPLE),
    )
    seen = [(n, examples[n].picture._replace(regions=examples[n].rows)) for n in kept]
    if not by_model and 2 * _SAMPLES_AN_EXAMPLE * len(kept) <= MAX_SAMPLES:
        seen += [(n, mirrored(each)) for n, each in seen if examples[n].outlined]
    origins = np.repeat([n for n, _ in seen], _SAMPLES_AN_EXAMPLE)
    rows = _in_context([each for _, each in seen], scales)
    return Samples(rows, training.labels[origins], training.pictures[origins])


def _in_context(pictures: Sequence[RegionFeatures], scales: Floats) -> Floats:
    """Weighted features of these pictures' regions, each followed by its picture's."""
    parts = [part for each in pictures for row in each.regions for part in (row, each.context)]
    return np.concatenate([np.empty(0, np.int8), *parts]).reshape(-1, len(scales)) * scales


def _leads(scores: Floats) -> Floats:
    """Each score less a part of the best other one. What was never taught is a bit like several."""
    second, first = np.sort(np.pad(scores, ((0, 0), (2, 0))))[:, -2:].T[..., None]
    return scores - _RIVAL * np.where(scores < first, first, second)


def _least_lead(system: RidgeSystem, unseen: Floats) -> float:
    """The lead that best parts samples whose picture was held out from those whose label was."""
    labels, leads = system.samples.labels, _leads(unseen)
    genuine = leads.max(axis=1)[(leads.argmax(axis=1) == labels) & (system.pictures[labels] > 1)]
    if not len(genuine):
        return float(_LEADS[0])
    impostors = _leads(system.held_out(labels % _LABEL_FOLDS)).max(axis=1)
    misses = np.tanh((_LEADS[:, None] - genuine) / _SOFTNESS).sum(axis=1)
    alarms = np.tanh((impostors - _LEADS[:, None]) / _SOFTNESS).sum(axis=1)
    # In a gap between the two, the threshold goes low: new pictures score less than held-out ones.
    return float(_LEADS[((misses + alarms) / len(labels) + _LOW_LEAD_BONUS * _LEADS).argmin()])


def _least_scores(system: RidgeSystem, unseen: Floats) -> Floats:
    """For each label, the score that nearly all its samples reach when their picture is held out.

    The more labels, the likelier a region is one of them, and the lower the threshold.
    """
    count, labels = len(system.pictures), system.samples.labels
    reached = [
        np.quantile(unseen[labels == n, n], _MISSED_SHARE / count**1.5) for n in range(count)
    ]
    limits = np.minimum(reached, _HIGHEST_SCORE) * (1 - _FEW_PICTURES_SLACK / system.pictures)
    return limits * (1 - min(_SLACK_A_LABEL * (count - 1), _MOST_SLACK))
