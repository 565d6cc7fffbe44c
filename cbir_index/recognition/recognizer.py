"""Fitting and running any method, for concepts and objects together."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from cbir_index.arrays import Floats, Pixels
from cbir_index.formulas.concepts import concept_percentages
from cbir_index.images.decode import Picture
from cbir_index.recognition.appearance import Appearance, Embedding
from cbir_index.recognition.concepts import FittedConcepts, fit_concepts
from cbir_index.recognition.example import Example, workable
from cbir_index.recognition.kernel import State
from cbir_index.recognition.objects import FittedObjects, fit_objects
from cbir_index.recognition.options import CONCEPT, GRID, KINDS, OBJECT, PRESENT, PaperOptions
from cbir_index.recognition.paper_concepts import PaperConcepts, fit_paper_concepts
from cbir_index.recognition.paper_objects import PaperObjects, Shortlist, fit_paper_objects
from cbir_index.recognition.results import FoundObject, Grid, Recognition

View = TypeVar("View", contravariant=True)  # what a method sees of a picture
Seen = TypeVar("Seen")


class Concepts(Protocol[View]):
    def label_cells(self, picture: View, size: int, /) -> Grid: ...


class Objects(Protocol[View]):
    def find(self, picture: View, width: int, height: int, /) -> list[FoundObject]: ...


@dataclass(frozen=True)
class Recognizer(Generic[Seen]):
    """A kind of which nothing was taught is None. Threads may share a recognizer."""

    see: Callable[[Pixels], Seen]
    concepts: Concepts[Seen] | None
    objects: Objects[Seen] | None

    def recognize(
        self,
        picture: Picture,
        *,
        kinds: Collection[str] = KINDS,
        grid: int = GRID,
        min_probability: float = PRESENT,
    ) -> Recognition:
        seen = self.see(workable(picture.pixels))
        cells: Grid = [[None] * grid for _ in range(grid)]
        found = []
        if self.concepts and CONCEPT in kinds:
            cells = self.concepts.label_cells(seen, grid)
        if self.objects and OBJECT in kinds:
            found = self.objects.find(seen, picture.width, picture.height)
        shares = concept_percentages(label for row in cells for label in row)
        present = [each for each in found if each.probability >= min_probability]
        return Recognition(None, cells, shares, present)


def fit(
    kind: str,
    examples: Sequence[Example],
    embeddings: Sequence[Embedding],
    paper: PaperOptions | None,
) -> State:
    """All that a recognizer needs for one kind, as plain arrays."""
    if paper:
        return (fit_paper_concepts if kind == CONCEPT else fit_paper_objects)(examples, paper)
    return (fit_concepts if kind == CONCEPT else fit_objects)(examples, embeddings)


def fitted_recognizer(
    states: Mapping[str, State], embed: Callable[[Pixels], Embedding]
) -> Recognizer[Appearance]:
    """`classic` or `learned`, according to `embed`."""
    return Recognizer(
        lambda pixels: Appearance(pixels, embed(pixels)),
        FittedConcepts(states[CONCEPT]) if CONCEPT in states else None,
        FittedObjects(states[OBJECT]) if OBJECT in states else None,
    )


def paper_recognizer(
    states: Mapping[str, State], options: PaperOptions, index: Callable[[Floats], Shortlist]
) -> Recognizer[Pixels]:
    return Recognizer(
        lambda pixels: pixels,
        PaperConcepts(states[CONCEPT], options) if CONCEPT in states else None,
        PaperObjects(states[OBJECT], options, index) if OBJECT in states else None,
    )
