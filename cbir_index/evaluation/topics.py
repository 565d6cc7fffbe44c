"""The queries of an evaluation, with the images that are relevant to each."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Ints, Mask
from cbir_index.errors import CbirError
from cbir_index.evaluation import trec
from cbir_index.store.index.snapshot import Snapshot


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
    """Judged queries. `spellings` are a TREC file's ids, by a topic's name or an image's path."""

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
    """A topic for each image, to which the others in folders of the same name are relevant."""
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
            "sort the images into a folder for each class, or give `qrels=`"
        )
    images = zip(paths, rows.tolist(), names, strict=True)
    topics = [Topic(path, None, row, *judged[name]) for path, row, name in images if name in judged]
    return Topics(topics, {})
