"""Running the classifiers on a picture, for concepts and objects together."""

from collections.abc import Callable, Mapping

from cbir_index.arrays import Pixels
from cbir_index.extractors.region_features.cells import describe_cells
from cbir_index.extractors.region_features.record import GRID, ModelOutput
from cbir_index.extractors.region_features.regions import FeatureExtractor
from cbir_index.images.decode import Picture
from cbir_index.recognition.classifiers.concepts import UNKNOWN, ConceptClassifier
from cbir_index.recognition.classifiers.kernel import State
from cbir_index.recognition.classifiers.objects import ObjectClassifier
from cbir_index.recognition.options import CONCEPT, OBJECT, PRESENT
from cbir_index.recognition.results import Grid, Recognition


class FittedRecognizer:
    """The classifiers of the kinds that were taught. Threads may share one."""

    def __init__(
        self, states: Mapping[str, State], run_model: Callable[[Pixels], ModelOutput]
    ) -> None:
        self._run_model = run_model
        self.concepts = ConceptClassifier(states[CONCEPT]) if CONCEPT in states else None
        self.objects = ObjectClassifier(states[OBJECT]) if OBJECT in states else None

    def recognize(
        self, picture: Picture, grid: int = GRID, min_probability: float = PRESENT
    ) -> Recognition:
        output = self._run_model(picture.pixels)
        extractor = FeatureExtractor(picture.pixels, output, (picture.width, picture.height))
        cells: Grid = [[None] * grid for _ in range(grid)]
        features, shares = extractor.features, {}
        if self.concepts:
            rows = features.cells if grid == GRID else describe_cells(extractor.picture, grid)
            numbers, labels = self.concepts.label_cells(rows[None]), self.concepts.labels
            by_row = numbers.reshape(grid, grid).tolist()
            cells = [[None if n == UNKNOWN else labels[n] for n in row] for row in by_row]
            shares = {label: 100 * n / grid**2 for label, n in self.concepts.counts(numbers)[0]}
        found = self.objects.find([features], min_probability)[0] if self.objects else []
        return Recognition(None, cells, shares, found)
