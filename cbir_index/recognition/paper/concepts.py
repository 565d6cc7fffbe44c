"""Scene concepts by the paper's formulas: D, OD and RD on a grid (section III)."""

from collections.abc import Sequence

import numpy as np

from cbir_index.arrays import Floats, Pixels
from cbir_index.formulas.concepts import (
    channel_bins,
    channel_histograms,
    dissimilarity,
    grid_cells,
    neighbour_sums,
    overall_dissimilarity,
    regional_dissimilarity,
)
from cbir_index.recognition.classifiers.kernel import State
from cbir_index.recognition.examples.example import Example
from cbir_index.recognition.options import PaperOptions
from cbir_index.recognition.results import Grid

# The paper gives no limit for a known cell. docs/semantic-paper.md says how it is set here.
_FEWEST_FOR_THRESHOLD = 5
_THRESHOLD_OF_FEW = 3.0
_PERCENTILE = 99


class PaperConcepts:
    def __init__(self, state: State, options: PaperOptions) -> None:
        self._options = options
        self._labels = state["labels"].tolist()
        self._histograms = state["histograms"]
        self._members = [np.flatnonzero(state["numbers"] == n) for n in range(len(self._labels))]
        self._examples = min(map(len, self._members))  # the paper's N
        given = options.unknown_above
        self.unknown_above = float(state["unknown_above"]) if given is None else given

    def label_cells(self, pixels: Pixels, size: int) -> Grid:
        bins = channel_bins(pixels, colors=self._options.colors)
        cells = grid_cells(bins.shape, size)
        distances = np.array(
            [dissimilarity(channel_histograms(bins[cell]), self._histograms) for cell in cells]
        )
        by_label = [
            _before_neighbours(distances[:, members], self._examples, self._options)
            for members in self._members
        ]
        factors = np.stack(by_label, axis=1).reshape(size, size, -1)
        if self._options.factor == "rd":
            factors = regional_dissimilarity(factors, neighbour_sums(factors))
        return [
            [
                self._labels[cell.argmin()] if cell.min() <= self.unknown_above else None
                for cell in row
            ]
            for row in factors
        ]


def fit_paper_concepts(examples: Sequence[Example], options: PaperOptions) -> State:
    labels, numbers = np.unique([each.label for each in examples], return_inverse=True)
    histograms = np.array([example_histograms(example, options) for example in examples])
    fewest = int(np.bincount(numbers).min())
    threshold = _THRESHOLD_OF_FEW
    if fewest >= _FEWEST_FOR_THRESHOLD:
        left_out = []
        for n, histogram in enumerate(histograms):
            others = histograms[(numbers == numbers[n]) & (np.arange(len(numbers)) != n)]
            left_out.append(_before_neighbours(dissimilarity(histogram, others), fewest, options))
        reached = np.percentile(left_out, _PERCENTILE, keepdims=True)
        threshold = (
            regional_dissimilarity(reached, 8 * reached) if options.factor == "rd" else reached
        )[0]
    return {
        "labels": labels,
        "numbers": numbers,
        "histograms": histograms,
        "unknown_above": np.array(threshold),
    }


def example_histograms(example: Example, options: PaperOptions) -> Floats:
    return channel_histograms(channel_bins(example.pixels, colors=options.colors), example.mask)


def _before_neighbours(distances: Floats, examples: int, options: PaperOptions) -> Floats:
    """The least D, or OD over the nearest `examples`, of one concept."""
    if options.factor == "d":
        return distances.min(axis=-1)
    return overall_dissimilarity(np.sort(distances)[..., :examples], examples)
