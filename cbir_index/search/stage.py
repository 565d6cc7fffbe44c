"""A stage takes a search and a ranking, and returns a ranking. A method is a list of stages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from cbir_index.arrays import Floats, Ints
from cbir_index.errors import UsageError
from cbir_index.formulas.retrieval import MIN_SHAPE
from cbir_index.search.companions import one_for_each_shot
from cbir_index.search.evidence import Evidence, Examples, Profile
from cbir_index.search.one_core import one_core
from cbir_index.search.query import Query
from cbir_index.search.scope import Ranking, Scope


class ShapeRule(NamedTuple):
    reading: str = "matched"
    minimum: float = MIN_SHAPE


@dataclass(kw_only=True)
class Search(Scope):
    query: Query
    space: str = ""  # the method's
    rule: ShapeRule = field(default_factory=ShapeRule)
    min_similarity: float | None = None
    only_likely: bool = False
    companions: bool = False

    # What stages leave for those after them.
    targets: Floats | None = None  # the query's vectors in the space
    found: Ints | None = None  # the rows nearest to them, if a batch has looked them up
    aims: Floats | None = None  # where marks have moved them
    evidence: Evidence | None = None
    examples: Examples | None = None
    profile: Profile | None = None  # under which marks on the hits are kept

    @property
    def column(self) -> str:
        return self.snapshot.spaces[self.space].column


Stage: TypeAlias = Callable[[Search, Ranking], Ranking]


class Method(NamedTuple):
    """It ranks the items that `space` holds. The first stage is given an empty ranking."""

    name: str
    space: str
    stages: Sequence[Stage]

    def rank(self, search: Search) -> Ranking:
        """The best k files, in order."""
        search.space = self.space
        if not search.snapshot.count:
            return Ranking()
        asked = search.k
        try:
            while True:
                files = self._files(search)
                shots = files if search.companions else one_for_each_shot(search, files)
                if len(shots.rows) >= asked or len(files.rows) < search.k:
                    return shots.take(slice(asked))
                search.k = 2 * search.k + 2  # Two files of one shot have taken a place each.
        finally:
            search.k = asked

    def _files(self, search: Search) -> Ranking:
        with one_core():
            ranking = through(self.stages, search, Ranking())
        if search.min_similarity is not None and len(ranking.rows):
            if "similarity" not in ranking.fields:
                raise UsageError(f"`{self.name}` gives no similarity; leave out --min-similarity")
            ranking = ranking.take(ranking.fields["similarity"] >= search.min_similarity)
        return ranking.best_first(search.snapshot).take(slice(search.k))


def through(stages: Sequence[Stage], search: Search, ranking: Ranking) -> Ranking:
    for stage in stages:
        ranking = stage(search, ranking)
        if not len(ranking.rows):
            break
    return ranking
