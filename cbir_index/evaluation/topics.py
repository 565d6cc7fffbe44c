"""The queries of an evaluation, with the images that are relevant to each."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.annotations.locator import Locator
from cbir_index.arrays import Floats, Ints, Mask
from cbir_index.errors import CbirError
from cbir_index.evaluation import trec
from cbir_index.store.snapshot import Snapshot


class Topic(NamedTuple):
    """A query by an image, by words or by both."""

    path: str | None
    text: str | None
    row: int | None  # of the image, if it is indexed
    relevant: Ints  # in rising order; may hold the query's own row, which does not count
    grades: Floats

    @property
    def name(self) -> str:
        return " + ".join(filter(None, [self.path, self.text]))


class Topics(NamedTuple):
    """`spellings` are the ids that a TREC file gave, by a topic's name or an image's path."""

    topics: list[Topic]
    spellings: dict[str, str]

    def run_lines(
        self, snapshot: Snapshot, rankings: Sequence[tuple[Ints, Floats]], tag: str
    ) -> Iterator[str]:
        for topic, (rows, scores) in zip(self.topics, rankings, strict=True):
            hits = zip(self._ids(snapshot, rows), scores.tolist(), strict=True)
            yield from trec.run_lines(self._id(topic), hits, tag)

    def qrels_lines(self, snapshot: Snapshot) -> Iterator[str]:
        for topic in self.topics:
            others = topic.relevant != topic.row
            images = self._ids(snapshot, topic.relevant[others])
            for image, grade in zip(images, topic.grades[others].tolist(), strict=True):
                yield trec.qrels_line(self._id(topic), image, grade)

    def _id(self, topic: Topic) -> str:
        return self.spellings.get(topic.name) or trec.query_id(topic.name)

    def _ids(self, snapshot: Snapshot, rows: Ints) -> list[str]:
        return [self.spellings.get(path) or trec.encode_id(path) for path in snapshot.paths(rows)]


def topics_from_folders(snapshot: Snapshot, files: Mask) -> Topics:
    """Images are relevant to each other when their folders have the same name."""
    rows = np.flatnonzero(files)
    rows = rows[np.argsort(snapshot.entries(rows)["key"], kind="stable")]
    paths = snapshot.paths(rows)
    classes: dict[str, list[int]] = {}
    names = [os.path.basename(os.path.dirname(path)) for path in paths]
    for name, row in zip(names, rows.tolist(), strict=True):
        classes.setdefault(name, []).append(row)
    judged = {
        name: (np.sort(members), np.ones(len(members)))
        for name, members in classes.items()
        if len(members) > 1
    }
    if len(classes) < 2 or not judged:
        raise CbirError(
            "evaluating by folder needs two folders or more, and one with two images; "
            "sort the images into a folder for each class, or give --qrels"
        )
    images = zip(paths, rows.tolist(), names, strict=True)
    topics = [Topic(path, None, row, *judged[name]) for path, row, name in images if name in judged]
    return Topics(topics, {})


def topics_from_qrels(snapshot: Snapshot, path: str) -> Topics:
    from cbir_index.evaluation.qrels import (
        read_qrels,  # It loads DuckDB, which workers do not need.
    )

    qrels = read_qrels(path, Locator.of(snapshot, path))
    topics = []
    for asked, grades in qrels.grades.items():
        row = int(snapshot.rows_of_paths([asked.path])[0]) if asked.path else -1
        rows = snapshot.rows_of_paths(list(grades))
        order = np.argsort(rows)
        judged = rows[order], np.array(list(grades.values()))[order]
        topics.append(Topic(asked.path, asked.text, row if row >= 0 else None, *judged))
    return Topics(topics, qrels.spellings)
