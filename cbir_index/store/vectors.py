"""FAISS files. Each holds one column of a segment, or a shortlist index over one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import faiss
import numpy as np

from cbir_index.arrays import Array, Floats, Ints, Mask
from cbir_index.store.files import utf8_path

_BYTES_AT_ONCE = 4 << 20
_REDUCED_TO = 128  # dimensions, for a shortlist of much longer vectors
_ROWS_A_LIST = 500
_TRAINING_ROWS_A_LIST = 40


@contextmanager
def _one_thread() -> Iterator[None]:
    """A single query is slower on several OpenMP threads than on one."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


def _is_float(row: np.dtype[Any]) -> bool:
    return row.base == np.float32


def write_column(file: BinaryIO, row: np.dtype[Any], count: int, chunks: Iterable[Array]) -> None:
    """Write float32 rows as a flat L2 index, and any others as a flat binary one.

    FAISS can only write an index that is whole in memory. Its flat formats end with the length of
    the data and the data, so the header of an empty index is written and the rows follow it.
    """
    if _is_float(row):
        index, serialize, length = (
            faiss.IndexFlatL2(row.shape[0]),
            faiss.serialize_index,
            row.shape[0],
        )
    else:
        length = row.itemsize
        index, serialize = faiss.IndexBinaryFlat(8 * length), faiss.serialize_index_binary
    index.ntotal = count
    file.write(serialize(index)[:-8].tobytes() + np.uint64(count * length).tobytes())
    for chunk in chunks:
        file.write(np.ascontiguousarray(chunk, row.base).reshape(-1).view(np.uint8).data)


class _Mapping:
    """Lets NumPy view an index's memory, and keeps the index alive for as long as it does."""

    def __init__(self, index: Any, codes: Any) -> None:
        self._index = index
        self.__array_interface__ = {
            "shape": (codes.size(),),
            "typestr": "u1",
            "data": (int(codes.data()), True),
            "version": 3,
        }


class Column:
    """A flat index, mapped into memory. `rows` views its contents."""

    def __init__(self, folder: str, name: str, row: np.dtype[Any]) -> None:
        self._path = os.path.join(folder, name)
        self._row = row
        read = faiss.read_index if _is_float(row) else faiss.read_index_binary
        with utf8_path(folder, name) as path:
            self._index = read(path, faiss.IO_FLAG_MMAP_IFC)
        codes = self._index.codes if _is_float(row) else self._index.xb
        self.rows: Array = np.frombuffer(np.asarray(_Mapping(self._index, codes)).data, row)

    def nearest(self, query: Array, count: int, allowed: Mask | None) -> tuple[Floats, Ints]:
        """Squared L2 or Hamming distances, and rows, of the nearest that are allowed."""
        return search_allowed(self._index, faiss.SearchParameters(), query, count, allowed)

    def chunks(self, wanted: Mask, step: int | None = None) -> Iterator[Array]:
        """The wanted rows, a few at a time. Reading, unlike mapping, keeps memory use flat."""
        step = step or max(1, _BYTES_AT_ONCE // self._row.itemsize)
        with open(self._path, "rb") as file:
            for start in range(0, len(wanted), step):
                part = wanted[start : start + step]
                if part.any():
                    file.seek((start - len(self.rows)) * self._row.itemsize, os.SEEK_END)
                    rows = np.fromfile(file, self._row, len(part))
                    yield rows if part.all() else rows[part]


class Shortlist:
    """An inverted-file index of quantized vectors, which finds candidates without a full scan."""

    def __init__(self, folder: str, name: str) -> None:
        with utf8_path(folder, name) as path:
            self._index = faiss.read_index(path, faiss.IO_FLAG_MMAP_IFC)
        self._lists = faiss.extract_index_ivf(self._index).nlist

    def nearest(self, query: Floats, count: int, allowed: Mask | None, reach: float) -> Ints:
        """Rows that probably include the nearest, from looking at the share `reach` of all."""
        parameters = faiss.SearchParametersIVF()
        parameters.nprobe = min(self._lists, max(8, round(reach * self._lists)))
        if isinstance(self._index, faiss.IndexPreTransform):
            # What the reduction drops can reorder the nearest, the more so the denser they lie.
            count *= max(4, round(self._index.ntotal**0.5 / 32))
        return search_allowed(self._index, parameters, query, count, allowed)[1]


def write_shortlist(file: BinaryIO, column: Column) -> None:
    count, dimensions = column.rows.shape
    lists = max(1, count // _ROWS_A_LIST)
    reduction = f"PCA{_REDUCED_TO}," if dimensions > 2 * _REDUCED_TO else ""
    index = faiss.index_factory(dimensions, f"{reduction}IVF{lists},SQ8")
    faiss.extract_index_ivf(index).cp.min_points_per_centroid = 1
    training = np.zeros(count, bool)
    training[:: _ROWS_A_LIST // _TRAINING_ROWS_A_LIST] = True
    index.train(np.concatenate(list(column.chunks(training))))
    for chunk in column.chunks(np.ones(count, bool)):
        index.add(chunk)
    faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))


def search_allowed(
    index: Any, parameters: Any, query: Array, count: int, allowed: Mask | None
) -> tuple[Floats, Ints]:
    """One query on any index: the distances and rows that it finds among the allowed."""
    if allowed is not None:
        bitmap = np.packbits(allowed, bitorder="little")
        parameters.sel = selector = faiss.IDSelectorBitmap(bitmap)  # noqa: F841  FAISS only borrows it.
    with _one_thread():
        distances, rows = index.search(query[None], min(count, index.ntotal), params=parameters)
    found = rows[0] >= 0
    return distances[0, found], rows[0, found]
