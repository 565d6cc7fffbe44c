"""Objects by `classic` and `learned`: find the figure, then name it and each of its parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cbir_index.arrays import Floats, Ints, Mask
from cbir_index.recognition.appearance import Appearance, Embedding
from cbir_index.recognition.example import Example, bounds, label_numbers, mostly, picture_numbers
from cbir_index.recognition.figures import Tiles, fit_correction, large_parts
from cbir_index.recognition.histograms import EVEN_WEIGHTS, gradient_layout, mean_color
from cbir_index.recognition.kernel import (
    MAX_SAMPLES,
    Classifier,
    Fit,
    Samples,
    State,
    evenly,
    fair_shares,
)
from cbir_index.recognition.options import PRESENT
from cbir_index.recognition.results import FoundObject

_SAMPLES_AN_EXAMPLE = 2
_MAX_OUTLINES = 300  # examples that correct where figures are found; more add time, not accuracy
_LEAST_FAMILIARITY = 0.32
_CUT_OUT_LENIENCY = 0.8
_COLOR_UNIT = 80.0  # the step in Lab that counts as much as histograms with little in common
_PLAIN = 2.0  # keeps pictures in which nothing stands out far from all others
_JUST_ABSENT = PRESENT - 0.1
_SCORE_BARS = np.linspace(0.1, 0.5, 41)
_SOFTNESS = 0.08
_LOW_BAR_BONUS = 0.05


@dataclass(frozen=True)
class _Balance:
    """What a squared distance in each feature counts for."""

    histograms: float
    outline: float
    features: float
    scene_histograms: float
    scene_outline: float
    scene_features: float


_CLASSIC = _Balance(2.0, 1.0, 0.0, 2.0, 1.0, 0.0)
_LEARNED = _Balance(0.3, 0.1, 0.7, 0.2, 0.1, 0.6)


class FittedObjects:
    def __init__(self, state: State) -> None:
        self._state = state
        self._labels = state["labels"].tolist()
        self._classifier = Classifier(state)

    def find(self, picture: Appearance, width: int, height: int) -> list[FoundObject]:
        """Every label with its probability, best first, boxed in a `width` × `height` frame."""
        tiles = Tiles(picture)
        parts = large_parts(tiles.figure(self._state["correction"]))
        regions = [_union(parts), *parts] if len(parts) > 1 else parts
        probabilities = self._probabilities(
            _describe(tiles, regions, bool(self._state["cut_outs"]))
        )
        named = np.where(probabilities[1:].max(axis=1) >= PRESENT, probabilities[1:].argmax(1), -1)
        in_parts = set(named.tolist()) - {-1}
        # A region shows one object at most, and where parts show several, the whole is a mixture.
        best = np.minimum(probabilities[0], _JUST_ABSENT)
        if len(in_parts) <= 1:
            best[probabilities[0].argmax()] = probabilities[0].max()
        boxes = [bounds(regions[0], width, height)] * len(self._labels)
        for label in in_parts:
            own = np.flatnonzero(named == label)
            if (by_part := probabilities[own + 1, label].max()) > best[label]:
                best[label] = by_part
                boxes[label] = bounds(_union([parts[n] for n in own]), width, height)
        order = np.argsort(-best, kind="stable")
        return [FoundObject(self._labels[n], float(best[n]), boxes[n]) for n in order]

    def _probabilities(self, regions: Samples) -> Floats:
        """Scores as percentages that reach 50 only where a label clears both of its bars."""
        verdicts = self._classifier.judge(regions)
        bar = float(self._state["least_score"])
        by_score = np.interp(verdicts.scores, [0, bar, 1], [0, PRESENT, 100])
        familiar = verdicts.familiarity / self._state["least_familiarity"]
        doubted = np.minimum(by_score, PRESENT) * np.maximum(familiar, 0)
        return np.where(familiar >= 1, by_score, doubted)


def fit_objects(examples: Sequence[Example], embeddings: Sequence[Embedding]) -> State:
    labels, numbers = label_numbers(examples)
    pictures = picture_numbers(examples)
    kept = fair_shares(numbers, MAX_SAMPLES // _SAMPLES_AN_EXAMPLE)
    # All that was taught in a picture, so that one object is not learned as another's ground.
    figures: dict[Any, Mask] = {}
    for example, picture in zip(examples, pictures.tolist(), strict=True):
        figures[picture] = figures.get(picture, example.mask) | example.mask

    def tiles(n: int) -> Tiles:
        return Tiles(Appearance(examples[n].pixels, embeddings[n]))

    outlined = np.array(
        [n for n in kept if not (examples[n].cut_out or figures[pictures[n]].all())], int
    )
    correction = fit_correction(
        ((tiles(n), figures[pictures[n]]) for n in outlined[evenly(len(outlined), _MAX_OUTLINES)]),
        tiles(0).features.shape[1],
    )
    cut_outs = mostly([example.cut_out for example in examples], numbers)
    parts = [_lessons(examples[n], embeddings[n], correction, cut_outs) for n in kept]
    origins = np.repeat(kept, [len(part) for part in parts])
    fit = Fit(Samples.join(parts), numbers[origins])
    # Held-out cut-outs resemble each other more than any object in a photo resembles them.
    leniency = _CUT_OUT_LENIENCY if cut_outs else 1
    least_familiarity = fit.least_familiarity(pictures[origins], floor=_LEAST_FAMILIARITY)
    return {
        **fit.state,
        "labels": labels,
        "correction": correction,
        "cut_outs": np.array(cut_outs),
        "least_familiarity": leniency * least_familiarity,
        "least_score": np.array(leniency * _least_score(fit, numbers[origins], pictures[origins])),
    }


def _lessons(example: Example, embedding: Embedding, correction: Floats, cut_outs: bool) -> Samples:
    """The object as it will be found in a query, and as the user outlined it."""
    tiles = Tiles(Appearance(example.pixels, embedding))
    found = _union(large_parts(tiles.figure(correction, within=example.mask)))
    return _describe(tiles, [found, example.mask], cut_outs)


def _least_score(fit: Fit, labels: Ints, pictures: Ints) -> float:
    """The score that best parts the examples from impostors. Both come from the teaching data: a
    sample whose picture is left out of the fit, and a sample whose whole label is.
    """
    unseen = fit.held_out(pictures).scores
    genuine = unseen.max(axis=1)[unseen.argmax(axis=1) == labels]
    impostors = fit.held_out(labels).scores.max(axis=1)
    if not len(genuine):
        return float(_SCORE_BARS[0])
    misses = np.tanh((_SCORE_BARS[:, None] - genuine) / _SOFTNESS).sum(axis=1)
    alarms = np.tanh((impostors - _SCORE_BARS[:, None]) / _SOFTNESS).sum(axis=1)
    # In a gap between the two, the bar goes low: new pictures score less than held-out ones.
    cost = (misses + alarms) / len(labels) + _LOW_BAR_BONUS * _SCORE_BARS
    return float(_SCORE_BARS[cost.argmin()])


def _describe(tiles: Tiles, regions: list[Mask], cut_outs: bool) -> Samples:
    """Each region's look, in the setting of the whole picture unless cut-outs were taught."""
    picture = tiles.picture
    balance = _LEARNED if picture.embedding.vector.size else _CLASSIC
    height, width = picture.pixels.shape[:2]
    looks = []
    for region in regions:
        x, y, across, down = bounds(region, width, height)
        outline = gradient_layout(picture.pixels[y : y + down, x : x + across], 3)
        histograms = picture.codes.within(region)
        looks.append(
            np.hstack(
                [
                    np.sqrt(histograms * EVEN_WEIGHTS * balance.histograms),
                    mean_color(histograms) / _COLOR_UNIT * balance.histograms**0.5,
                    outline * balance.outline**0.5,
                    picture.embedding.within(region) * balance.features**0.5,
                    np.float32(_PLAIN * tiles.plain),
                ]
            )
        )
    if cut_outs:
        return Samples(np.stack(looks), np.zeros((len(regions), 0), np.float32))
    histograms = picture.overall
    setting = np.hstack(
        [
            np.sqrt(histograms * EVEN_WEIGHTS * balance.scene_histograms),
            gradient_layout(picture.pixels, 4) * balance.scene_outline**0.5,
            picture.embedding.vector * balance.scene_features**0.5,
        ]
    )
    return Samples(np.stack(looks), np.tile(setting, (len(regions), 1)))


def _union(masks: list[Mask]) -> Mask:
    return np.logical_or.reduce(masks)
