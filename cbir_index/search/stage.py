"""A stage takes a search and a ranking, and returns a ranking. A method is a list of stages."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.errors import UsageError
from cbir_index.limits import MAX_K
from cbir_index.search.companions import best_shots
from cbir_index.search.dates import date_scores
from cbir_index.search.one_core import one_core
from cbir_index.search.query import Query
from cbir_index.search.request import Request, parse_request
from cbir_index.search.scope import Ranking, Scope
from cbir_index.search.stages.diversity import cover, spread


@dataclass(frozen=True, kw_only=True)
class Search(Scope):
    """What a stage is asked. No stage changes it."""

    query: Query
    request: Request = field(default_factory=parse_request)
    space: str = ""  # of the ranking that is being made
    looked_up: Mapping[str, Ints] = field(default_factory=dict)  # a batch's nearest rows, by space

    @property
    def column(self) -> str:
        return self.snapshot.spaces[self.space].column


Stage: TypeAlias = Callable[[Search, Ranking], Ranking]


class Method(NamedTuple):
    """Stages that rank the items which `space` holds. The first is given an empty ranking."""

    name: str
    space: str
    stages: Sequence[Stage]

    @property
    def spaces(self) -> list[str]:
        """Its own, and those of the stages that rank in others."""
        others = [name for stage in self.stages for name in getattr(stage, "spaces", ())]
        return [*dict.fromkeys(filter(None, [self.space, *others]))]

    def rank(self, search: Search) -> Ranking:
        """The hits: the best k files, or the best that differ, by score or by date."""
        if search.request["diverse"] and cover not in self.stages:
            hits = spread(search, lambda count: self._best(replace(search, k=count)))
        else:
            hits = self._best(search)
        if search.request["sort"] and len(hits.rows):
            return hits.take(np.argsort(-date_scores(search.snapshot, hits.rows), kind="stable"))
        return hits

    def _best(self, search: Search) -> Ranking:
        """The best k files, in order. If the stages leave too few, they get more candidates."""
        request, depth = search.request, search.k
        while search.snapshot.count:
            with one_core():
                ranking = through(self.stages, replace(search, k=depth, space=self.space))
            passed = self._above_thresholds(request, ranking)
            hits = passed.best_first(search.snapshot)
            if not (request["companions"] or request["copies"]):
                hits = best_shots(search, hits)
            # What lies beyond a candidate that missed a threshold would miss it too.
            more = 0 < ranking.depth < MAX_K and len(passed.rows) == len(ranking.rows)
            if len(hits.rows) >= search.k or not more:
                return hits.take(slice(search.k))
            depth = 2 * max(depth, ranking.depth) + 2
        return Ranking()

    def _above_thresholds(self, request: Request, ranking: Ranking) -> Ranking:
        if request["min_similarity"] is not None and len(ranking.rows):
            if "similarity" not in ranking.fields:
                raise UsageError(f"`{self.name}` gives no similarity; leave out `min_similarity=`")
            similarity = ranking.fields["similarity"].astype(float)  # A fusion may have None.
            ranking = ranking.take(similarity >= request["min_similarity"])
        if request["only_likely"] and len(ranking.rows):
            if "likely" not in ranking.fields:
                raise UsageError(f"`{self.name}` judges no hit likely; leave out `only_likely=`")
            ranking = ranking.take(ranking.fields["likely"].astype(bool))
        return ranking


def through(stages: Sequence[Stage], search: Search, ranking: Ranking = Ranking()) -> Ranking:  # noqa: B008
    """Apply stages in turn, while any row is left. One that makes a new ranking keeps `depth`."""
    for stage in stages:
        depth, ranking = ranking.depth, stage(search, ranking)
        ranking = ranking._replace(depth=ranking.depth or depth)
        if not len(ranking.rows):
            break
    return ranking
