"""Making the files of segments: new, merged, with one more column, or with shortlists."""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from cbir_index.arrays import Array
from cbir_index.spaces.space import Space
from cbir_index.store.columns import write_column
from cbir_index.store.entries import ENTRIES, KEYS, Extracted, sorted_keys
from cbir_index.store.files import write_sealed
from cbir_index.store.manifest import ColumnFiles, SegmentFiles
from cbir_index.store.segment import Segment
from cbir_index.store.vectors import FlatColumn, write_shortlist

SHORTLIST_ROWS = 50_000  # Below this, a flat scan is about as fast, and exact.


def new_segment(
    folder: str,
    entries: Array,
    columns: Mapping[str, Iterable[Array]],
    extractors: dict[str, Extracted],
    searched: Container[str],
) -> SegmentFiles:
    """`columns` gives the paths and all other columns, each in chunks of rows."""
    files = {
        name: ColumnFiles(
            *write_column(folder, name, len(entries), chunks, searched=name in searched)
        )
        for name, chunks in {**columns, ENTRIES: [entries]}.items()
    }
    files[KEYS] = keys_of(folder, entries)
    return SegmentFiles(files, extractors, {}, has_frames=bool(entries["frame"].any()))


def keys_of(folder: str, entries: Array) -> ColumnFiles:
    pairs = sorted_keys(entries)
    return ColumnFiles(*write_column(folder, KEYS, len(pairs), [pairs]))


def merged(folder: str, segments: Sequence[Segment], searched: Container[str]) -> SegmentFiles:
    """The live rows of several segments with the same columns, as one."""

    def chunks(name: str) -> Iterable[Array]:
        return (rows for each in segments for rows in each.columns[name].chunks(each.live_items))

    entries, first = np.concatenate(list(chunks(ENTRIES))), segments[0].files
    columns = {name: chunks(name) for name in first.columns if name not in (ENTRIES, KEYS)}
    return new_segment(folder, entries, columns, first.extractors, searched)


def with_vectors(folder: str, segment: Segment, name: str, chunks: Iterable[Array]) -> SegmentFiles:
    files = ColumnFiles(*write_column(folder, name, len(segment), chunks, searched=True))
    return segment.files._replace(columns=segment.files.columns | {name: files})


def with_shortlists(folder: str, segment: Segment, spaces: Iterable[Space]) -> SegmentFiles:
    """The segment with a shortlist for each space that wants one, if it is large enough."""
    shortlists = dict(segment.files.shortlists)
    for space in spaces if len(segment) >= SHORTLIST_ROWS else ():
        name, recipe = space.column, space.shortlisting
        if recipe and name not in shortlists:
            column = segment.columns.get(name)
            if isinstance(column, FlatColumn):
                write = partial(write_shortlist, column=column, count=len(segment), recipe=recipe)
                shortlists[name] = write_sealed(folder, f"{name}-shortlist.faiss", write)
    return segment.files._replace(shortlists=shortlists)
