"""Making the files of segments: new, merged, or with their indexes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from cbir_index.arrays import Array, Mask
from cbir_index.spaces.space import Space
from cbir_index.store.files import Checksum, write_checked
from cbir_index.store.index import vectors
from cbir_index.store.index.columns import Column, Shard, write_array, write_column
from cbir_index.store.index.manifest import SegmentFiles
from cbir_index.store.index.table import Segment, SegmentedRows, first_of_run

ANN_ROWS = 50_000  # Below this, a flat scan is about as fast, and exact.
_MOST_KEPT_SHARDS = 40  # of a column, since each costs every reader an open file


def with_owners(
    folder: str, owners: Array, columns: dict[str, tuple[Checksum, ...]]
) -> SegmentFiles:
    """A segment of column files that are already written."""
    return SegmentFiles(write_array(folder, "owners", owners), columns, {}, first_of_run(owners))


def new_segment(
    folder: str, owners: Array, columns: Mapping[str, Iterable[Array]], metrics: Mapping[str, str]
) -> SegmentFiles:
    """`columns` gives each in chunks of rows, and `metrics` names those that are searched."""
    files = {
        name: write_column(folder, name, chunks, metrics.get(name))
        for name, chunks in columns.items()
    }
    filled = {name: each for name, each in files.items() if each}
    return with_owners(folder, owners, filled)


def merged(
    folder: str, run: SegmentedRows, kept: Mask, metrics: Mapping[str, str], *, keep_shards: bool
) -> SegmentFiles:
    """Several segments as one, with only the `kept` owners.

    With `keep_shards`, a large result takes over the whole shards that are a fair share of it.
    """
    rows = run.for_each_row(kept)
    total = np.count_nonzero(rows)
    least = total / _MOST_KEPT_SHARDS if keep_shards and total >= ANN_ROWS else np.inf
    known = {x.name: x for s in run.segments for files in s.files.columns.values() for x in files}

    def files_of(name: str) -> Iterator[Checksum]:
        column = run.column(name)
        metric = metrics.get(name) or vectors.metric_of(column.shards[0].files[0].index)
        dtype = np.result_type(*(each.take(np.empty(0, np.int64)) for each in column.shards))
        parts = zip(column.shards, np.split(rows, column.starts[1:-1]), strict=True)
        for stays, group in groupby(parts, lambda part: len(part[0]) >= least and part[1].all()):
            if stays:
                yield from (known[file.name] for shard, _ in group for file in shard.files)
            else:
                chunks = (each.astype(dtype, copy=False) for each in _chunks(group))
                yield from write_column(folder, name, chunks, metric)

    columns = {name: tuple(files_of(name)) for name in sorted(run.columns) if total}
    return with_owners(folder, run.owners[kept], columns)


def with_ann(folder: str, segment: Segment, spaces: Sequence[Space]) -> SegmentFiles:
    """The segment with an ANN index for each space that wants one, if it is large enough."""
    indexes = dict(segment.files.indexes)
    for space in filter(vectors.wants_ann, spaces):
        name = space.column
        if name in segment.columns and name not in indexes and segment.size >= ANN_ROWS:
            chunks = partial(_chunks_of, Column(segment.columns[name]))
            write = partial(vectors.write_ann, space=space, count=segment.size, chunks=chunks)
            indexes[name] = write_checked(folder, "ann.faiss", write)
    return segment.files._replace(indexes=indexes)


def _chunks_of(column: Column, wanted: Mask) -> Iterator[Array]:
    return _chunks(zip(column.shards, np.split(wanted, column.starts[1:-1]), strict=True))


def _chunks(parts: Iterable[tuple[Shard, Mask]]) -> Iterator[Array]:
    return (rows for shard, wanted in parts for rows in shard.chunks(wanted))
