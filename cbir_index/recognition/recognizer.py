"""Running any method on a picture, for concepts and objects together."""

from collections.abc import Callable, Mapping

import numpy as np

from cbir_index.arrays import Pixels
from cbir_index.formulas.concepts import concept_percentages
from cbir_index.images.decode import Picture
from cbir_index.recognition.appearance import Appearance, Embedding
from cbir_index.recognition.cells import concept_lesson, describe_cells
from cbir_index.recognition.concepts import UNKNOWN, FittedConcepts
from cbir_index.recognition.example import Example, workable
from cbir_index.recognition.figures import Tiles
from cbir_index.recognition.kernel import State
from cbir_index.recognition.looks import Lesson, Looks
from cbir_index.recognition.objects import FittedObjects
from cbir_index.recognition.options import CONCEPT, GRID, OBJECT, PRESENT, PaperOptions
from cbir_index.recognition.paper_concepts import PaperConcepts
from cbir_index.recognition.paper_objects import PaperObjects
from cbir_index.recognition.regions import describe_regions, object_lesson
from cbir_index.recognition.results import Grid, Recognition
from cbir_index.store.index.histogram_index import HistogramIndex


class Sight:
    """A picture as `classic` or `learned` sees it, according to `embed`."""

    def __init__(
        self, pixels: Pixels, embed: Callable[[Pixels], Embedding], size: tuple[int, int]
    ) -> None:
        pixels = workable(pixels)
        self._picture = Appearance(pixels, embed(pixels))
        self._tiles = Tiles(self._picture)
        regions = describe_regions(self._tiles, *size)
        self.looks = Looks(describe_cells(self._picture, GRID), *regions, np.array(size))

    def on_grid(self, size: int) -> Looks:
        if size == GRID:
            return self.looks
        return self.looks._replace(cells=describe_cells(self._picture, size))

    def lesson(self, kind: str, example: Example) -> Lesson:
        if kind == CONCEPT:
            return concept_lesson(self._picture, self.looks, example.mask)
        return object_lesson(self._tiles, self.looks, example.mask, example.cut_out)


class FittedRecognizer:
    """A kind of which nothing was taught is None. Threads may share a recognizer."""

    def __init__(self, states: Mapping[str, State], embed: Callable[[Pixels], Embedding]) -> None:
        self._embed = embed
        self.concepts = FittedConcepts(states[CONCEPT]) if CONCEPT in states else None
        self.objects = FittedObjects(states[OBJECT]) if OBJECT in states else None

    def recognize(
        self, picture: Picture, *, grid: int = GRID, min_probability: float = PRESENT
    ) -> Recognition:
        sight = Sight(picture.pixels, self._embed, (picture.width, picture.height))
        cells, shares = _unknown(grid), {}
        if self.concepts:
            labels, [numbers] = (
                self.concepts.labels,
                self.concepts.label_cells([sight.on_grid(grid)]),
            )
            rows = numbers.reshape(grid, grid).tolist()
            cells = [[None if n == UNKNOWN else labels[n] for n in row] for row in rows]
            [counts] = self.concepts.counts(numbers[None])
            shares = {label: 100 * count / grid**2 for label, count in counts}
        found = self.objects.find([sight.looks], min_probability)[0] if self.objects else []
        return Recognition(None, cells, shares, found)


class PaperRecognizer:
    def __init__(self, states: Mapping[str, State], options: PaperOptions) -> None:
        self.concepts = PaperConcepts(states[CONCEPT], options) if CONCEPT in states else None
        self.objects = (
            PaperObjects(states[OBJECT], options, HistogramIndex) if OBJECT in states else None
        )

    def recognize(
        self, picture: Picture, *, grid: int = GRID, min_probability: float = PRESENT
    ) -> Recognition:
        pixels = workable(picture.pixels)
        cells = self.concepts.label_cells(pixels, grid) if self.concepts else _unknown(grid)
        found = self.objects.find(pixels, picture.width, picture.height) if self.objects else []
        shares = concept_percentages(label for row in cells for label in row)
        present = [each for each in found if each.probability >= min_probability]
        return Recognition(None, cells, shares, present)


Recognizer = FittedRecognizer | PaperRecognizer


def _unknown(size: int) -> Grid:
    return [[None] * size for _ in range(size)]
