"""What a classifier is fitted to: the features of the examples, a background and marks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints
from cbir_index.extractors.region_features.record import RegionFeatures

BACKGROUND_PICTURES = 256  # of the collection, against which labels are fitted


class ExampleFeatures(NamedTuple):
    """The features of one example."""

    rows: Array  # of the taught region, and of its cells or its foreground
    places: Array  # a concept: each row's height in the frame; an object: its share of each cell
    picture: RegionFeatures
    alone: bool  # it has no surroundings: a swatch or a cut-out
    outlined: bool  # by a box, a mask or transparency

    def packed(self) -> tuple[bytes, int, bytes, bytes, bool, bool]:
        rows, places = self.rows.tobytes(), self.places.astype("<f4").tobytes()
        return rows, len(self.rows), places, self.picture.packed(), self.alone, self.outlined

    @classmethod
    def unpacked(
        cls, rows: bytes, count: int, places: bytes, picture: bytes, alone: int, outlined: int
    ) -> "ExampleFeatures":
        arrays = np.frombuffer(rows, np.int8).reshape(count, -1), np.frombuffer(places, "<f4")
        return cls(*arrays, RegionFeatures.unpacked(picture), bool(alone), bool(outlined))


class TrainingSet(NamedTuple):
    """All that the classifier of one kind is fitted to."""

    examples: Sequence[ExampleFeatures]
    names: Array  # of the labels, sorted
    labels: Ints  # each example's position among those
    pictures: Ints  # the same for examples from the same picture
    background: Sequence[RegionFeatures] = ()
    marks: Sequence[tuple[RegionFeatures, int, bool]] = ()  # a picture, a label, and if it has that

    def without_context(self) -> bool:
        """Whether at least half the examples of some label have no surroundings."""
        alone = np.bincount(self.labels, [each.alone for each in self.examples])
        return bool((2 * alone >= np.bincount(self.labels)).any())
