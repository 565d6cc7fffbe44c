"""Making the files of segments: new, merged, projected anew, or with shortlists."""

import itertools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from cbir_index.arrays import Array
from cbir_index.spaces.spaces import CLASSIC, LEARNED, Spaces
from cbir_index.store.entries import ENTRIES, KEYS, PATHS, sorted_keys
from cbir_index.store.files import Seal, replacing, seal
from cbir_index.store.manifest import ColumnFile, SegmentFiles
from cbir_index.store.segment import SHORTLIST_REACH, Segment
from cbir_index.store.vectors import write_column, write_shortlist

PROJECTED = (CLASSIC, LEARNED)
LOOKUPS = (ENTRIES, PATHS, KEYS)
SHORTLIST_ROWS = 50_000  # Below this, a flat scan is about as fast, and exact.

RowTypes = Mapping[str, np.dtype[Any]]


def write_file(folder: str, kind: str, write: Callable[[BinaryIO], object]) -> Seal:
    """A new immutable file. Its name is never used twice, so no reader mistakes it for another."""
    path = os.path.join(folder, f"{os.urandom(6).hex()}.{kind}")
    with replacing(path) as file:
        write(file)
    return seal(path)


def _column(folder: str, name: str, count: int, chunks: Iterable[Array]) -> ColumnFile:
    remaining = iter(chunks)
    first = next(remaining)
    row = np.dtype((first.dtype, first.shape[1:]))
    everything = itertools.chain([first], remaining)
    written = write_file(
        folder, f"{name}.faiss", lambda out: write_column(out, row, count, everything)
    )
    return ColumnFile(written, first.dtype.str, sum(row.shape))


def _lookups(folder: str, entries: Array, paths: bytes) -> dict[str, ColumnFile]:
    entries["path_start"] = np.cumsum(entries["path_length"]) - entries["path_length"]
    arrays = {ENTRIES: entries, PATHS: np.frombuffer(paths, np.uint8), KEYS: sorted_keys(entries)}
    return {name: _column(folder, name, len(rows), [rows]) for name, rows in arrays.items()}


def new_segment(
    folder: str, entries: Array, paths: Sequence[str], columns: Mapping[str, Sequence[Array]]
) -> SegmentFiles:
    encoded = [os.fsencode(path) for path in paths]
    entries["path_length"] = [len(path) for path in encoded]
    files = {name: _column(folder, name, len(paths), chunks) for name, chunks in columns.items()}
    return SegmentFiles(files | _lookups(folder, entries, b"".join(encoded)), {}, "")


def merged(folder: str, segments: Sequence[Segment], types: RowTypes) -> SegmentFiles:
    """The live rows of several segments as one."""
    entries = np.concatenate([each.entries[each.live] for each in segments])
    files = _lookups(
        folder, entries, b"".join(b"".join(each.path_bytes(each.live)) for each in segments)
    )
    for name in sorted({name for each in segments for name in each.columns} - set(LOOKUPS)):
        chunks = (rows for each in segments for rows in each.chunks(name, types[name], each.live))
        files[name] = _column(folder, name, len(entries), chunks)
    return SegmentFiles(files, {}, "")


def without_projections(files: SegmentFiles) -> SegmentFiles:
    return files._replace(
        columns={name: file for name, file in files.columns.items() if name not in PROJECTED},
        shortlists={name: file for name, file in files.shortlists.items() if name not in PROJECTED},
    )


def projected(folder: str, segment: Segment, spaces: Spaces, types: RowTypes) -> SegmentFiles:
    """The segment with its vectors in the given spaces."""

    def vectors(space: str, sources: list[str]) -> Iterable[Array]:
        every_row = np.ones(len(segment), bool)
        streams = [segment.chunks(name, types[name], every_row) for name in sources]
        for chunks in zip(*streams, strict=True):
            yield spaces.project(dict(zip(sources, chunks, strict=True)))[space]

    columns = dict(segment.files.columns)
    for needed, space in enumerate(PROJECTED[: len(spaces.sources)], start=1):
        columns[space] = _column(
            folder, space, len(segment), vectors(space, spaces.sources[:needed])
        )
    return segment.files._replace(columns=columns)


def with_shortlists(folder: str, segment: Segment) -> SegmentFiles:
    """The segment with a shortlist for each searched float column, if it is large enough."""
    shortlists = dict(segment.files.shortlists)
    for name in SHORTLIST_REACH if len(segment) >= SHORTLIST_ROWS else ():
        if name in segment.columns and name not in shortlists:
            write = partial(write_shortlist, column=segment.columns[name])
            shortlists[name] = write_file(folder, f"{name}-shortlist.faiss", write)
    return segment.files._replace(shortlists=shortlists)
