"""FAISS: the flat indexes that hold searched columns, and ANN indexes over them."""

import mmap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import faiss
import numpy as np

from cbir_index.arrays import Array, Floats, Ints, Mask
from cbir_index.spaces.space import Space

_SUFFIX, _BINARY_SUFFIX = ".faiss", ".binary.faiss"
_METRICS = {"cosine": faiss.METRIC_L2, "l2": faiss.METRIC_L2, "dot": faiss.METRIC_INNER_PRODUCT}
_ROWS_A_LIST = 500
_TRAINING_ROWS_A_LIST = 40

faiss.cvar.hamming_batch_size = 128  # rows, so that they are still in the cache for the next query


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep FAISS on one thread, where a single query is faster than on several."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


def open_index(data: mmap.mmap, name: str) -> Any:
    """The index in a mapped file, which must outlive it; None for a file of another kind.

    FAISS's own mapping is missing on some Macs, and fails on names that are not ASCII on Windows.
    """
    if not name.endswith(_SUFFIX):
        return None
    reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(np.frombuffer(data, np.uint8)), len(data))
    return (faiss.read_index_binary if name.endswith(_BINARY_SUFFIX) else faiss.read_index)(reader)


def suffix_of(index: Any) -> str:
    return _BINARY_SUFFIX if isinstance(index, faiss.IndexBinary) else _SUFFIX


def layout_of(index: Any) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """The shape and type of the rows that a flat index's file ends with."""
    if isinstance(index, faiss.IndexBinary):
        return (index.ntotal, index.code_size), np.dtype(np.uint8)
    return (index.ntotal, index.d), np.dtype(f"<f{index.code_size // index.d}")


def flat_index(example: Array, metric: str | None) -> Any:
    """An empty index that holds such rows as they are, if FAISS has one for the metric."""
    if example.ndim == 2 and metric == "hamming" and example.dtype == np.uint8:
        return faiss.IndexBinaryFlat(8 * example.shape[1])
    if example.ndim == 2 and metric in _METRICS and example.dtype in (np.float16, np.float32):
        factory = "SQfp16" if example.dtype == np.float16 else "Flat"
        return faiss.index_factory(example.shape[1], factory, _METRICS[metric])
    return None


def flat_header(empty: Any, count: int) -> bytes:
    """What precedes `count` rows in a flat index's file. FAISS itself writes only from memory."""
    empty.ntotal, binary = count, isinstance(empty, faiss.IndexBinary)
    header = (faiss.serialize_index_binary if binary else faiss.serialize_index)(empty).tobytes()
    # It ends with the length of the rows: in floats for `Flat`, and otherwise in bytes.
    length = count * (empty.d if isinstance(empty, faiss.IndexFlat) else empty.code_size)
    return header[:-8] + int(length).to_bytes(8, "little")


def metric_of(index: Any) -> str | None:
    """The metric that a flat index searches by. "l2" also serves the cosine of unit vectors."""
    if isinstance(index, faiss.IndexBinary):
        return "hamming"
    return index and ("l2" if index.metric_type == faiss.METRIC_L2 else "dot")


def flat_nearest(
    index: Any, space: Space, queries: Array, count: int, allowed: Mask | None
) -> tuple[Floats, Ints]:
    """The scores, as `space.scores` gives them, and the rows that each query finds."""
    distances, rows = search_allowed(index, faiss.SearchParameters(), queries, count, allowed)
    if space.metric == "cosine":
        return (1 + np.square(queries[0]).sum() - distances) / 2, rows
    if space.metric == "l2":
        return -np.sqrt(distances), rows
    return distances if space.metric == "dot" else -distances, rows


def ann_candidates(
    index: Any, queries: Floats, count: int, allowed: Mask | None, reach: float
) -> Ints:
    """Rows that probably include the nearest, from looking at the share `reach` of all."""
    lists, parameters = faiss.extract_index_ivf(index).nlist, faiss.SearchParametersIVF()
    parameters.nprobe = min(lists, max(8, round(reach * lists)))
    if isinstance(index, faiss.IndexPreTransform):
        # What the reduction drops can reorder the nearest, the more so the denser they lie.
        count *= max(4, round(index.ntotal**0.5 / 32))
    return search_allowed(index, parameters, queries, count, allowed)[1]


def wants_ann(space: Space) -> bool:
    return bool(space.ann) and space.metric in _METRICS


def write_ann(
    file: BinaryIO, space: Space, count: int, chunks: Callable[[Mask], Iterable[Array]]
) -> None:
    """Write an inverted file of quantized vectors. `chunks` reads some of the `count` rows."""
    assert space.ann
    training = np.zeros(count, bool)
    training[:: _ROWS_A_LIST // _TRAINING_ROWS_A_LIST] = True
    sample = np.concatenate(list(chunks(training)))
    index = faiss.index_factory(
        sample.shape[1],
        space.ann.factory.format(lists=max(1, count // _ROWS_A_LIST)),
        faiss.METRIC_INNER_PRODUCT if space.ann.inner_product else _METRICS[space.metric],
    )
    faiss.extract_index_ivf(index).cp.min_points_per_centroid = 1
    index.train(sample)
    del sample
    for chunk in chunks(np.ones(count, bool)):
        index.add(chunk)
    failures: list[BaseException] = []

    def write(data: bytes) -> int:
        try:
            return file.write(data)
        except BaseException as error:  # FAISS would make a full disk, or Ctrl-C, a RuntimeError.
            failures.append(error)
            return len(data)

    faiss.write_index(index, faiss.PyCallbackIOWriter(write))
    if failures:
        raise failures[0]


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
