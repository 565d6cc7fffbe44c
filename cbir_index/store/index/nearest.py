"""The rows of a table that are nearest to a query: by ANN indexes where it has any, or a scan."""

from collections.abc import Iterator

import numpy as np

from cbir_index.arrays import Array, Floats, Ints, Mask
from cbir_index.spaces.space import Space
from cbir_index.store.index import vectors
from cbir_index.store.index.columns import Column, Shard, in_chunks
from cbir_index.store.index.table import Segment, Table

_MOST_REACH = 0.6  # Past this share of the rows, a flat scan is as fast, and exact.


def nearest_rows(table: Table, space: Space, query: Array, count: int, owners: Mask) -> Ints:
    """About the `count` best rows of these owners, in order; as many for each further query."""
    queries, allowed = np.atleast_2d(query), None if owners.all() else table.for_each_row(owners)
    scores: list[Floats] = [np.empty(0)]
    rows: list[Ints] = [np.empty(0, np.int64)]
    for segment, start in zip(table.segments, table.starts, strict=False):
        part = None if allowed is None else allowed[start : start + segment.size]
        for some_scores, some_rows in _in_segment(segment, space, queries, count, part):
            scores.append(some_scores)
            rows.append(some_rows + start)
    order = np.argsort(-np.concatenate(scores), kind="stable")
    return np.concatenate(rows)[order[: count * len(queries)]]


def _in_segment(
    segment: Segment, space: Space, queries: Array, count: int, allowed: Mask | None
) -> Iterator[tuple[Floats, Ints]]:
    if not (available := segment.size if allowed is None else int(np.count_nonzero(allowed))):
        return
    column = Column(segment.columns[space.column])
    if space.ann and vectors.wants_ann(space) and (ann := segment.indexes.get(space.column)):
        reach = max(space.ann.reach * segment.size, 8 * count) / available
        if reach < _MOST_REACH:
            ann.read_ahead()
            rows = vectors.ann_candidates(ann.index, queries, count, allowed, reach)
            if len(rows) >= count:
                yield _exact(column, space, queries, np.sort(rows)), np.sort(rows)
                return
    for shard, start in zip(column.shards, column.starts, strict=False):
        part = None if allowed is None else allowed[start : start + len(shard)]
        scores, rows = _scan(shard, space, queries, count, part)
        yield scores, rows + start


def _scan(
    shard: Shard, space: Space, queries: Array, count: int, allowed: Mask | None
) -> tuple[Floats, Ints]:
    [file] = shard.files
    file.read_ahead()
    if vectors.metric_of(file.index) == space.metric.replace("cosine", "l2"):
        return vectors.flat_nearest(file.index, space, queries, count, allowed)
    rows = np.arange(len(shard)) if allowed is None else np.flatnonzero(allowed)
    return _exact(shard, space, queries, rows), rows


def _exact(column: Column | Shard, space: Space, queries: Array, rows: Ints) -> Floats:
    parts = (space.scores(queries, column.take(some)).max(axis=1) for some in in_chunks(rows))
    return np.concatenate([np.empty(0), *parts])
