"""Objects by the paper's seven stages (section IV), with a shortlist in place of its full scan."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cbir_index.arrays import Floats, Ints, Mask, Pixels
from cbir_index.extractors.region_features.masks import bounds
from cbir_index.formulas import objects as stages
from cbir_index.formulas.concepts import channel_bins, channel_histograms, dissimilarity
from cbir_index.media.source import content_hash
from cbir_index.recognition.classifiers.kernel import State, evenly
from cbir_index.recognition.examples.example import Example
from cbir_index.recognition.options import PaperOptions
from cbir_index.recognition.paper.concepts import example_histograms
from cbir_index.recognition.results import FoundObject
from cbir_index.store.index.histogram_index import HistogramIndex

_ROUNDS, _A_ROUND = 3, 10  # of the shortlist; docs/benchmarks/recognition.md has its agreement
# The paper gives no limits for stages 1 and 5. docs/semantic-paper.md says how they are set here.
_TRIAL_PICTURES, _TRIAL_EXAMPLES, _FEWEST_TRIALS = 40, 20, 5
# Examples that are nearly alike must not set thresholds which the paper's own matches would fail.
_STRICTEST_COLORS, _STRICTEST_F = 60.0, 1.5
_COLORS_OF_FEW, _F_OF_FEW = 50.0, 2.0


@dataclass(frozen=True)
class Match:
    """Stages 3 to 7 for one picture and one learned object."""

    example: int
    synchronized: Mask
    cleaned: Mask
    region: Mask
    histograms: Floats
    frame: Mask
    dissimilarity: float
    similarity: float

    @property
    def probability(self) -> float:
        return stages.object_probability(self.dissimilarity, self.similarity)


class SearchImage:
    """Stage 2, and all else about a picture that does not depend on the learned object."""

    def __init__(self, pixels: Pixels, options: PaperOptions) -> None:
        self.pixels = pixels
        self.bins = channel_bins(pixels, colors=options.colors)
        self.numbers = stages.color_numbers(pixels)
        self.colors = stages.color_set(self.numbers)
        self.edges = stages.sobel_edges(pixels, min_slope=options.min_slope)


class PaperObjects:
    def __init__(self, state: State, options: PaperOptions) -> None:
        self.state = state
        self.options = options
        self._shortlist = HistogramIndex(state["histograms"])
        given = options.min_colors, options.max_dissimilarity
        self.min_colors, self.max_dissimilarity = (
            float(fitted if own is None else own)
            for fitted, own in zip(state["limits"], given, strict=True)
        )

    def find(self, pixels: Pixels, width: int, height: int) -> list[FoundObject]:
        """Each label that passes stage 5, best first, boxed in a `width` × `height` frame."""
        found: dict[str, FoundObject] = {}
        for match in self.matches(SearchImage(pixels, self.options)):
            label = self.label_of(match)
            if label not in found and match.dissimilarity <= self.max_dissimilarity:
                box = bounds(match.cleaned, width, height)
                found[label] = FoundObject(label, match.probability, box)
        return list(found.values())

    def label_of(self, match: Match) -> str:
        return str(self.state["labels"][self.state["numbers"][match.example]])

    def matches(self, image: SearchImage) -> list[Match]:
        """Each label's likeliest match, best first; those that fail stage 5 come last."""
        passing = stages.color_finding_factor(self.state["colors"], image.colors) >= self.min_colors
        if self.options.exhaustive:
            tried = _matches(image, np.flatnonzero(passing), self.state, self.options)
        else:
            tried = self._shortlisted(image, passing)

        def rank(match: Match) -> tuple[bool, float, int]:
            return match.dissimilarity > self.max_dissimilarity, -match.probability, match.example

        best: dict[str, Match] = {}
        for match in tried:
            label = self.label_of(match)
            best[label] = min(best.get(label, match), match, key=rank)
        return sorted(best.values(), key=rank)

    def _shortlisted(self, image: SearchImage, untried: Mask) -> list[Match]:
        """F decides most of Eq. 10, and is the index's distance. The region that F is measured on
        depends on the example, so each round asks again with the region of the best match so far.
        """
        between = stages.region_between(
            stages.remove_small_particles(image.edges, limit=self.options.min_piece)
        )
        if not between.any():
            return []
        query = channel_histograms(image.bins, between)
        matches: list[Match] = []
        for _ in range(_ROUNDS):
            examples = self._shortlist.nearest(query, _A_ROUND, untried)
            untried[examples] = False
            matches += _matches(image, examples, self.state, self.options)
            if matches:
                query = max(matches, key=lambda match: match.probability).histograms
        return matches


def fit_paper_objects(examples: Sequence[Example], options: PaperOptions) -> State:
    labels, numbers = np.unique([each.label for each in examples], return_inverse=True)
    colors = [stages.color_set(stages.color_numbers(e.pixels[e.mask])) for e in examples]
    state = {
        "labels": labels,
        "numbers": numbers,
        "colors": np.array(colors),
        "histograms": np.array([example_histograms(example, options) for example in examples]),
        "frames": np.array([_learned_edges(example, options) for example in examples]),
    }
    return state | {"limits": np.array(_thresholds(examples, state, options))}


def _learned_edges(example: Example, options: PaperOptions) -> Mask:
    # An outline straddles the mask's border.
    near = cv2.dilate(example.mask.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    edges = stages.sobel_edges(example.pixels, min_slope=options.min_slope) & near
    return stages.framed_edges(stages.remove_small_particles(edges, limit=options.min_piece))


def _thresholds(
    examples: Sequence[Example], state: State, options: PaperOptions
) -> tuple[float, float]:
    """The limits of stages 1 and 5 within which 95% of teaching pictures keep their best match
    among the other examples of their label.
    """
    numbers, pictures = state["numbers"], np.array([content_hash(each.pixels) for each in examples])
    trials = []
    for n in evenly(len(examples), _TRIAL_PICTURES):
        image = SearchImage(examples[n].pixels, options)
        others = np.flatnonzero((numbers == numbers[n]) & (pictures != pictures[n]))
        matches = _matches(image, others[evenly(len(others), _TRIAL_EXAMPLES)], state, options)
        if best := max(matches, key=lambda match: match.probability, default=None):
            share = stages.color_finding_factor(state["colors"][best.example], image.colors)
            trials.append((float(share), best.dissimilarity))
    if len(trials) < _FEWEST_TRIALS:
        return _COLORS_OF_FEW, _F_OF_FEW
    shares, dissimilarities = np.array(trials).T
    return (
        min(float(np.percentile(shares, 5)), _STRICTEST_COLORS),
        max(float(np.percentile(dissimilarities, 95)), _STRICTEST_F),
    )


def _matches(
    image: SearchImage, examples: Ints, state: State, options: PaperOptions
) -> Iterable[Match]:
    """A match for each of the examples that leaves the picture any edges."""
    for example in examples.tolist():
        synchronized = stages.synchronize_edges(
            image.edges, image.numbers, state["colors"][example]
        )
        cleaned = stages.remove_small_particles(synchronized, limit=options.min_piece)
        if cleaned.any():
            region, frame = stages.region_between(cleaned), stages.framed_edges(cleaned)
            histograms = channel_histograms(image.bins, region)
            yield Match(
                example,
                synchronized,
                cleaned,
                region,
                histograms,
                frame,
                float(dissimilarity(histograms, state["histograms"][example])),
                stages.shape_similarity(state["frames"][example], frame),
            )
