"""Running the paper's method on a picture, for concepts and objects together."""

from collections.abc import Mapping

from cbir_index.extractors.region_features.masks import workable
from cbir_index.extractors.region_features.record import GRID
from cbir_index.formulas.concepts import concept_percentages
from cbir_index.images.decode import Picture
from cbir_index.recognition.classifiers.kernel import State
from cbir_index.recognition.options import CONCEPT, OBJECT, PRESENT, PaperOptions
from cbir_index.recognition.paper.concepts import PaperConcepts
from cbir_index.recognition.paper.objects import PaperObjects
from cbir_index.recognition.results import Grid, Recognition


class PaperRecognizer:
    def __init__(self, states: Mapping[str, State], options: PaperOptions) -> None:
        self.concepts = PaperConcepts(states[CONCEPT], options) if CONCEPT in states else None
        self.objects = PaperObjects(states[OBJECT], options) if OBJECT in states else None

    def recognize(
        self, picture: Picture, grid: int = GRID, min_probability: float = PRESENT
    ) -> Recognition:
        pixels = workable(picture.pixels)
        unknown: Grid = [[None] * grid for _ in range(grid)]
        cells = self.concepts.label_cells(pixels, grid) if self.concepts else unknown
        found = self.objects.find(pixels, picture.width, picture.height) if self.objects else []
        shares = concept_percentages(label for row in cells for label in row)
        present = [each for each in found if each.probability >= min_probability]
        return Recognition(None, cells, shares, present)
