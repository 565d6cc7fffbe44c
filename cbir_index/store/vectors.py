"""FAISS files: the searched columns of a segment, and shortlist indexes over them."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import faiss
import numpy as np

from cbir_index.arrays import Array, Floats, Ints, Mask
from cbir_index.spaces.space import Shortlisting
from cbir_index.store.files import Seal, utf8_path, write_sealed
from cbir_index.system import WINDOWS

ROWS_AT_ONCE = 2048
_SHARD_BYTES = 64 << 20  # FAISS writes only an index that is whole in memory.
_BINARY = ".binary.faiss"
_ROWS_A_LIST = 500
_TRAINING_ROWS_A_LIST = 40

faiss.cvar.hamming_batch_size = 128  # rows, so that they are still in the cache for the next query


@contextmanager
def one_thread() -> Iterator[None]:
    """A single query is slower on several OpenMP threads than on one."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


def _mapped(folder: str, name: str) -> Any:
    read = faiss.read_index_binary if name.endswith(_BINARY) else faiss.read_index
    if WINDOWS and not folder.isascii():  # FAISS would look for it in the old code page.
        with open(os.path.join(folder, name), "rb") as file:
            return read(faiss.PyCallbackIOReader(file.read))
    with utf8_path(folder, name) as path:
        return read(path, faiss.IO_FLAG_MMAP_IFC)


def _read_ahead(folder: str, name: str) -> None:
    """FAISS maps for random access, so a scan of a cold file would fetch it page by page."""
    if sys.platform == "linux":
        with suppress(OSError), open(os.path.join(folder, name), "rb") as file:
            for start in range(0, os.fstat(file.fileno()).st_size, 1 << 20):
                os.posix_fadvise(file.fileno(), start, 1 << 20, os.POSIX_FADV_WILLNEED)


def _read_ahead_once(files: list[tuple[str, str]]) -> None:
    with suppress(IndexError):  # Threads share the list.
        while True:
            _read_ahead(*files.pop())


def _flat_index(example: Array) -> Any:
    if example.dtype == np.uint8:
        return faiss.IndexBinaryFlat(8 * example.shape[1])
    if example.dtype == np.float16:
        return faiss.IndexScalarQuantizer(example.shape[1], faiss.ScalarQuantizer.QT_fp16)
    return faiss.IndexFlatL2(example.shape[1])


def _write_index(index: Any, file: BinaryIO) -> None:
    failures: list[BaseException] = []

    def write(data: bytes) -> int:
        try:
            return file.write(data)
        except BaseException as error:  # FAISS would make a full disk, or Ctrl-C, a RuntimeError.
            failures.append(error)
            return len(data)

    save = faiss.write_index_binary if isinstance(index, faiss.IndexBinary) else faiss.write_index
    save(index, faiss.PyCallbackIOWriter(write))
    if failures:
        raise failures[0]


def _reconstruct(index: Any, rows: Ints) -> Array:
    if isinstance(index, faiss.IndexBinary):
        vectors = np.empty((len(rows), index.code_size), np.uint8)
        for place, row in enumerate(rows.tolist()):
            vectors[place] = index.reconstruct(row)
        return vectors
    with one_thread():
        return _as_written(index, index.reconstruct_batch(rows))


def _as_written(index: Any, vectors: Array) -> Array:
    return vectors.astype(np.float16) if isinstance(index, faiss.IndexScalarQuantizer) else vectors


class FlatColumn:
    """Flat indexes, mapped into memory, that each hold the next run of rows."""

    def __init__(self, folder: str, seals: Sequence[Seal]) -> None:
        self._folder, self._names = folder, [seal.name for seal in seals]
        self._shards = [_mapped(folder, name) for name in self._names]
        self._starts = np.cumsum([0, *(each.ntotal for each in self._shards)])
        self._unread = [(folder, name) for name in self._names]

    @staticmethod
    def write(folder: str, name: str, count: int, chunks: Iterable[Array]) -> tuple[Seal, ...]:
        seals, index, written = [], None, 0
        for chunk in chunks:
            index = index or _flat_index(chunk)
            with one_thread():
                index.add(chunk)
            written += len(chunk)
            if written == count or (index.ntotal + len(chunk)) * index.code_size > _SHARD_BYTES:
                kind = name + (_BINARY if chunk.dtype == np.uint8 else ".faiss")
                seals.append(write_sealed(folder, kind, lambda file: _write_index(index, file)))  # noqa: B023
                index = None
        return tuple(seals)

    def take(self, rows: Ints) -> Array:
        if len(self._shards) == 1 or not len(rows):
            return _reconstruct(self._shards[0], rows)
        none = _reconstruct(self._shards[0], rows[:0])
        taken = np.empty((len(rows), none.shape[1]), none.dtype)
        for places, vectors in self._by_shard(rows):
            taken[places] = vectors
        return taken

    def distances(self, query: Floats, rows: Ints) -> Floats:
        """Exact squared distances. A shard at a time, they are computed in the cache."""
        found = np.empty(len(rows), np.float32)
        for places, vectors in self._by_shard(rows):
            differences = vectors.astype(np.float32, copy=False)
            differences -= query
            found[places] = np.einsum("ij,ij->i", differences, differences)
        return found

    def _by_shard(self, rows: Ints) -> Iterator[tuple[Ints, Array]]:
        order = np.argsort(rows)
        bounds = rows[order].searchsorted(self._starts).tolist()
        for index, start, low, high in zip(
            self._shards, self._starts, bounds, bounds[1:], strict=False
        ):
            if low < high:
                yield order[low:high], _reconstruct(index, rows[order[low:high]] - start)

    def chunks(self, wanted: Mask) -> Iterator[Array]:
        for name, shard in zip(self._names, np.split(wanted, self._starts[1:-1]), strict=True):
            # A mapping of its own, so that the pages which it touches leave with it.
            index = _mapped(self._folder, name)
            _read_ahead(self._folder, name)
            for start in range(0, len(shard), ROWS_AT_ONCE):
                if (part := shard[start : start + ROWS_AT_ONCE]).any():
                    with one_thread():
                        rows = _as_written(index, index.reconstruct_n(start, len(part)))
                    yield rows if part.all() else rows[part]

    def nearest(self, query: Array, count: int, allowed: Mask | None) -> tuple[Floats, Ints]:
        """Squared L2 or Hamming distances, and rows, of each shard's nearest that are allowed."""
        _read_ahead_once(self._unread)
        distances, rows = [], []
        for index, start in zip(self._shards, self._starts, strict=False):
            part = None if allowed is None else allowed[start : start + index.ntotal]
            found = search_allowed(index, faiss.SearchParameters(), query, count, part)
            distances.append(found[0])
            rows.append(found[1] + start)
        return np.concatenate(distances), np.concatenate(rows)


class Shortlist:
    """An inverted-file index of quantized vectors, which finds candidates without a full scan."""

    def __init__(self, folder: str, name: str) -> None:
        self._index, self._unread = _mapped(folder, name), [(folder, name)]
        self._lists = faiss.extract_index_ivf(self._index).nlist

    def nearest(self, query: Floats, count: int, allowed: Mask | None, reach: float) -> Ints:
        """Rows that probably include the nearest, from looking at the share `reach` of all."""
        _read_ahead_once(self._unread)
        parameters = faiss.SearchParametersIVF()
        parameters.nprobe = min(self._lists, max(8, round(reach * self._lists)))
        if isinstance(self._index, faiss.IndexPreTransform):
            # What the reduction drops can reorder the nearest, the more so the denser they lie.
            count *= max(4, round(self._index.ntotal**0.5 / 32))
        return search_allowed(self._index, parameters, query, count, allowed)[1]


def write_shortlist(file: BinaryIO, column: FlatColumn, count: int, recipe: Shortlisting) -> None:
    training = np.zeros(count, bool)
    training[:: _ROWS_A_LIST // _TRAINING_ROWS_A_LIST] = True
    sample = np.concatenate(list(column.chunks(training)))
    index = faiss.index_factory(
        sample.shape[1],
        recipe.factory.format(lists=max(1, count // _ROWS_A_LIST)),
        faiss.METRIC_INNER_PRODUCT if recipe.inner_product else faiss.METRIC_L2,
    )
    faiss.extract_index_ivf(index).cp.min_points_per_centroid = 1
    index.train(sample)
    del sample
    for chunk in column.chunks(np.ones(count, bool)):
        index.add(chunk)
    _write_index(index, file)


def search_allowed(
    index: Any, parameters: Any, query: Array, count: int, allowed: Mask | None
) -> tuple[Floats, Ints]:
    """The distances and rows that a query, or each of several, finds among the allowed."""
    if allowed is not None:
        bitmap = np.packbits(allowed, bitorder="little")
        parameters.sel = selector = faiss.IDSelectorBitmap(bitmap)  # noqa: F841  FAISS only borrows it.
    with one_thread():
        distances, rows = index.search(
            np.atleast_2d(query), min(count, index.ntotal), params=parameters
        )
    found = rows >= 0
    return distances[found], rows[found]
