"""Scoring methods on judged queries, through the same ranking that searches use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arguments import as_list
from cbir_index.arrays import Floats, Ints
from cbir_index.errors import BusyError, CbirError
from cbir_index.evaluation.metrics import DEPTH, all_metrics, paired_p_value
from cbir_index.evaluation.options import EvaluationOptions
from cbir_index.evaluation.topics import Topic
from cbir_index.progress import Progress
from cbir_index.reports import Measurement
from cbir_index.search.query import Query, describe_query, image_of_row
from cbir_index.search.request import Request
from cbir_index.search.stage import Method, Search
from cbir_index.search.terms import encoded, phrases
from cbir_index.store.index.snapshot import Additions, Snapshot
from cbir_index.store.store import Store
from cbir_index.workers.pools import PROCESSES_FROM, local_pool, map_batches


class QueryScores(NamedTuple):
    metrics: dict[str, float]
    ranking: tuple[Ints, Floats] | None  # files' rows and scores, if they were asked for


class Experiment(NamedTuple):
    """What to measure, in a form that can be sent to a worker process."""

    folder: str
    additions: Additions
    generation: int
    methods: dict[bool, Method]  # by whether a topic has text
    request: Request
    cutoffs: list[int]
    options: EvaluationOptions

    def run(self, name: str, topics: Sequence[Topic], progress: Progress) -> list[QueryScores]:
        """The scores of each topic, in order."""

        def crashed(topic: Topic) -> None:
            raise CbirError(f"the query {topic.name} crashed its worker; leave it out")

        if len(topics) < PROCESSES_FROM:  # Ranking on threads is slower than on one.
            return self._score(topics)
        scores: dict[int, QueryScores] = {}
        with local_pool(len(topics)) as pool:
            for batch, scored in map_batches(pool, self._score, topics, crashed=crashed):
                scores.update(zip(map(id, batch), scored, strict=True))
                progress(f"Evaluating {name}", len(scores), len(topics))
        return [scores[id(topic)] for topic in topics]

    def _score(self, topics: Sequence[Topic]) -> list[QueryScores]:
        store = Store(self.folder, additions=self.additions)
        snapshot = store.snapshot()
        if snapshot.manifest.generation != self.generation:
            raise BusyError("the index changed during the evaluation; run it again after indexing")
        clicks = store.feedback() if self.options.get("feedback") else None
        scores, depth, exhaustive = [], max(*self.cutoffs, DEPTH), self.request["exhaustive"]
        for topic in topics:
            method = self.methods[bool(topic.text)]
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
            kept = (rows, ranking.scores) if self.options.get("trec") else None
            scores.append(QueryScores(all_metrics(found, ideal, self.cutoffs), kept))
        return scores


def _query(snapshot: Snapshot, topic: Topic, method: Method) -> Query:
    columns = (snapshot.spaces[each].column for each in method.spaces)
    if topic.row is not None and all(snapshot.has(x, np.array([topic.row]))[0] for x in columns):
        query = Query([image_of_row(snapshot, topic.row)])
    else:
        query = describe_query(snapshot, as_list(topic.path), *method.spaces)
    return query._replace(terms=encoded(snapshot, phrases(topic.text), method.name, method.spaces))


def means(scores: dict[str, list[QueryScores]]) -> list[Measurement]:
    """Each metric's mean for each method. Later methods are tested against the first."""
    measurements = []
    baseline: dict[str, Floats] = {}
    for method, scored in scores.items():
        for metric in scored[0].metrics:
            values = np.array([each.metrics[metric] for each in scored])
            p_value = paired_p_value(baseline[metric], values) if metric in baseline else None
            baseline.setdefault(metric, values)
            measurements.append(Measurement(method, metric, float(values.mean()), p_value))
    return measurements


def by_query(scores: dict[str, list[QueryScores]], topics: Sequence[Topic]) -> list[Measurement]:
    return [
        Measurement(method, metric, value, query=topic.name)
        for method, scored in scores.items()
        for topic, result in zip(topics, scored, strict=True)
        for metric, value in result.metrics.items()
    ]
