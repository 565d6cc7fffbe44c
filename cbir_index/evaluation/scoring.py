"""Scoring methods on judged queries, through the same ranking that searches use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arguments import as_list
from cbir_index.arrays import Floats, Ints
from cbir_index.errors import BusyError, CbirError
from cbir_index.evaluation.metrics import DEPTH, all_metrics, paired_p_value
from cbir_index.evaluation.topics import Topic
from cbir_index.progress import Progress
from cbir_index.reports import Measurement
from cbir_index.search.query import Query, describe_query, image_of_row
from cbir_index.search.request import Request
from cbir_index.search.stage import Method, Search
from cbir_index.search.terms import encoded, phrases
from cbir_index.store.snapshot import Additions, Snapshot
from cbir_index.store.store import Store
from cbir_index.workers.pools import PROCESSES_FROM, local_pool, map_batches


class Outcome(NamedTuple):
    metrics: dict[str, float]
    ranking: tuple[Ints, Floats] | None  # files' rows and scores, if they were asked for


class Trial(NamedTuple):
    """What to measure, in a form that can be sent to a worker process."""

    folder: str
    additions: Additions
    generation: int
    method: Method
    by_words: Method  # for the topics that have text
    request: Request
    cutoffs: list[int]
    feedback: bool
    keeps_rankings: bool

    def run(self, topics: Sequence[Topic], progress: Progress) -> list[Outcome]:
        def crashed(numbered: tuple[int, Topic]) -> None:
            raise CbirError(f"the query {numbered[1].name} crashed its worker; leave it out")

        numbered = list(enumerate(topics))
        outcomes: dict[int, Outcome] = {}
        if len(topics) < PROCESSES_FROM:  # Ranking on threads is slower than on one.
            return list(self._score(numbered).values())
        with local_pool(len(topics)) as pool:
            for _, batch in map_batches(pool, self._score, numbered, crashed=crashed):
                outcomes |= batch
                progress(f"Evaluating {self.method.name}", len(outcomes), len(topics))
        return [outcomes[number] for number, _ in numbered]

    def _score(self, topics: Sequence[tuple[int, Topic]]) -> dict[int, Outcome]:
        store = Store(self.folder, additions=self.additions)
        snapshot = store.snapshot()
        if snapshot.manifest.generation != self.generation:
            raise BusyError("the index changed during the evaluation; run it again after indexing")
        depth, clicks = max(*self.cutoffs, DEPTH), store.feedback() if self.feedback else None
        outcomes, exhaustive = {}, self.request["exhaustive"]
        for number, topic in topics:
            method = self.by_words if topic.text else self.method
            query = _query(snapshot, topic, method)
            own = query.own_rows(snapshot)
            search = Search(
                snapshot, depth, None, own, exhaustive, clicks, query=query, request=self.request
            )
            ranking = method.rank(search)
            rows = snapshot.file_rows(ranking.rows)
            places = topic.relevant.searchsorted(rows).clip(max=len(topic.relevant) - 1)
            found = topic.grades[places] * (topic.relevant[places] == rows)
            ideal = -np.sort(-topic.grades[~np.isin(topic.relevant, own)])
            kept = (rows, ranking.scores) if self.keeps_rankings else None
            outcomes[number] = Outcome(all_metrics(found, ideal, self.cutoffs), kept)
        return outcomes


def _query(snapshot: Snapshot, topic: Topic, method: Method) -> Query:
    column = snapshot.spaces[method.space].column
    if topic.row is not None and snapshot.has(column, np.array([topic.row]))[0]:
        query = Query([image_of_row(snapshot, topic.row)])
    else:
        query = describe_query(snapshot, as_list(topic.path), *method.spaces)
    return query._replace(terms=encoded(snapshot, phrases(topic.text), method.name, method.spaces))


def means(outcomes: dict[str, list[Outcome]]) -> list[Measurement]:
    """Each later method is tested against the first."""
    measurements = []
    baseline: dict[str, Floats] = {}
    for method, scored in outcomes.items():
        for metric in scored[0].metrics:
            values = np.array([each.metrics[metric] for each in scored])
            p_value = paired_p_value(baseline[metric], values) if metric in baseline else None
            baseline.setdefault(metric, values)
            measurements.append(Measurement(method, metric, float(values.mean()), p_value))
    return measurements


def by_query(outcomes: dict[str, list[Outcome]], topics: Sequence[Topic]) -> list[Measurement]:
    return [
        Measurement(method, metric, value, query=topic.name)
        for method, scored in outcomes.items()
        for topic, outcome in zip(topics, scored, strict=True)
        for metric, value in outcome.metrics.items()
    ]
