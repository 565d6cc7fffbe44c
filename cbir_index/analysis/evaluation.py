"""Precision, recall and mean average precision, through the same ranking that searches use."""

import math
import os
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from cbir_index.analysis.qrels import read_qrels
from cbir_index.arrays import Ints, Mask
from cbir_index.errors import BusyError, CbirError
from cbir_index.progress import Progress
from cbir_index.records import Measurement
from cbir_index.search.query import Query, describe_query, image_of_row
from cbir_index.search.stage import Method, Search, ShapeRule
from cbir_index.store.snapshot import Additions, Snapshot
from cbir_index.store.store import Store
from cbir_index.workers.pools import PROCESSES_FROM, local_pool, map_batches

MAP_DEPTH = 100


class Topic(NamedTuple):
    """A query, as a row of the index or else a path, and the rows that are right for it."""

    query: int | str
    relevant: Ints  # may hold the query's own row, which does not count


def topics_from_folders(snapshot: Snapshot, method: Method) -> list[Topic]:
    """Images are relevant to each other when their folders have the same name."""
    rows = np.flatnonzero(snapshot.covered(snapshot.spaces[method.space].column))
    rows = rows[np.argsort(snapshot.entries(rows)["key"], kind="stable")]
    classes: dict[str, list[int]] = {}
    names = [os.path.basename(os.path.dirname(path)) for path in snapshot.paths(rows)]
    for name, row in zip(names, rows.tolist(), strict=True):
        classes.setdefault(name, []).append(row)
    members = {name: np.array(each) for name, each in classes.items() if len(each) > 1}
    if len(classes) < 2 or not members:
        raise CbirError(
            "evaluating by folder needs two folders or more, and one with two images; "
            "sort the images into a folder for each class, or give --qrels"
        )
    pairs = zip(rows.tolist(), names, strict=True)
    return [Topic(row, members[name]) for row, name in pairs if name in members]


def topics_from_qrels(snapshot: Snapshot, path: str) -> list[Topic]:
    @cache
    def indexed(name: str) -> str | None:
        forms = [name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)]
        rows = snapshot.rows_of_paths(forms)
        return next((form for form, row in zip(forms, rows, strict=True) if row >= 0), None)

    qrels = read_qrels(path, indexed)
    if not qrels:
        raise CbirError(f"{path} marks no image as relevant; give some a relevance above 0")
    rows = snapshot.rows_of_paths(list(qrels)).tolist()
    return [
        Topic(row if row >= 0 else query, snapshot.rows_of_paths(list(images)))
        for (query, images), row in zip(qrels.items(), rows, strict=True)
    ]


def precision(right: Mask, relevant: int, *, k: int) -> float:
    return np.count_nonzero(right[:k]) / k


def recall(right: Mask, relevant: int, *, k: int) -> float:
    return np.count_nonzero(right[:k]) / relevant


def average_precision(right: Mask, relevant: int, *, k: int) -> float:
    """As in TREC: the precisions at the right hits, summed, over the number of relevant images."""
    ranks = np.flatnonzero(right[:k]) + 1
    return float(np.sum(np.arange(1, len(ranks) + 1) / ranks)) / relevant


class Trial(NamedTuple):
    """What to measure, in a form that can be sent to a worker process."""

    folder: str
    additions: Additions
    generation: int
    method: Method
    rule: ShapeRule
    cutoffs: Sequence[int]
    exhaustive: bool
    feedback: bool

    def metrics(self) -> dict[str, Callable[[Mask, int], float]]:
        plan = [(each.__name__, each, k) for each in (precision, recall) for k in self.cutoffs]
        plan.append(("map", average_precision, MAP_DEPTH))
        return {f"{name}@{k}": partial(metric, k=k) for name, metric, k in plan}

    def score(self, topics: Sequence[Topic]) -> list[list[float]]:
        """Each metric for each topic."""
        store = Store(self.folder, additions=self.additions)
        snapshot, space, metrics = store.snapshot(), self.method.space, self.metrics()
        if snapshot.manifest.generation != self.generation:
            raise BusyError("the index changed during the evaluation; run it again after indexing")
        depth, clicks = max(*self.cutoffs, MAP_DEPTH), store.feedback() if self.feedback else None
        scores = []
        for topic in topics:
            if isinstance(topic.query, str):
                query = describe_query(snapshot, [topic.query], space)
            else:
                query = Query([image_of_row(snapshot, topic.query)])
            own = query.own_rows(snapshot)
            search = Search(
                snapshot, depth, None, own, self.exhaustive, clicks, query=query, rule=self.rule
            )
            right = np.isin(snapshot.file_rows(self.method.rank(search).rows), topic.relevant)
            relevant = len(topic.relevant) - int(np.isin(own, topic.relevant).sum())
            scores.append([metric(right, relevant) for metric in metrics.values()])
        return scores


def measure(trial: Trial, topics: Sequence[Topic], progress: Progress) -> list[Measurement]:
    def crashed(topic: Topic) -> None:
        raise CbirError(f"the query {topic.query} crashed its worker; leave it out")

    scores: list[list[float]] = []
    if len(topics) < PROCESSES_FROM:  # Ranking on threads is slower than on one.
        scores = trial.score(topics)
    else:
        with local_pool(len(topics)) as pool:
            for _, batch in map_batches(pool, trial.score, topics, crashed=crashed):
                scores += batch
                progress(f"Evaluating {trial.method.name}", len(scores), len(topics))
    # An exact sum does not depend on the order in which batches end.
    means = [math.fsum(values) / len(topics) for values in zip(*scores, strict=True)]
    return [
        Measurement(trial.method.name, *each) for each in zip(trial.metrics(), means, strict=True)
    ]
