"""The columns of a segment that are not searched: NumPy files, mapped into memory."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO, Protocol

import numpy as np

from cbir_index.arrays import Array, Ints, Mask
from cbir_index.store.files import Seal, write_sealed
from cbir_index.store.vectors import ROWS_AT_ONCE, FlatColumn


class Column(Protocol):
    def __init__(self, folder: str, seals: Sequence[Seal]) -> None: ...

    @staticmethod
    def write(folder: str, name: str, count: int, chunks: Iterable[Array]) -> tuple[Seal, ...]: ...

    def take(self, rows: Ints) -> Array: ...

    def chunks(self, wanted: Mask) -> Iterator[Array]:
        """The wanted rows, a few at a time, so that memory use stays flat."""


class ArrayColumn:
    """Rows of one size."""

    def __init__(self, folder: str, seals: Sequence[Seal]) -> None:
        self._path = os.path.join(folder, seals[0].name)
        self.rows: Array = np.asarray(np.lib.format.open_memmap(self._path, "r"))

    @staticmethod
    def write(folder: str, name: str, count: int, chunks: Iterable[Array]) -> tuple[Seal, ...]:
        def write(file: BinaryIO) -> None:
            for number, chunk in enumerate(chunks):
                # Before NumPy 2.4, times that a worker pickled would cause a warning.
                rows = np.ascontiguousarray(chunk, np.lib.format.drop_metadata(chunk.dtype))
                if not number:
                    header = np.lib.format.header_data_from_array_1_0(rows)
                    header["shape"] = count, *rows.shape[1:]
                    np.lib.format.write_array_header_1_0(file, header)
                file.write(rows.reshape(-1).view(np.uint8).data)

        return (write_sealed(folder, f"{name}.npy", write),)

    def take(self, rows: Ints) -> Array:
        return self.rows.take(rows, axis=0)

    def chunks(self, wanted: Mask) -> Iterator[Array]:
        return read_rows(self._path, np.dtype((self.rows.dtype, self.rows.shape[1:])), wanted)


class BytesColumn:
    """Rows of `bytes`, end to end, and where each starts."""

    def __init__(self, folder: str, seals: Sequence[Seal]) -> None:
        self._text, self._starts = (ArrayColumn(folder, [each]).rows for each in seals)

    @staticmethod
    def write(folder: str, name: str, count: int, chunks: Iterable[Array]) -> tuple[Seal, ...]:
        parts = [(b"".join(rows), np.fromiter(map(len, rows), np.int64)) for rows in chunks]
        starts = np.cumsum(np.concatenate([[0], *(lengths for _, lengths in parts)]))
        text = (np.frombuffer(each, np.uint8) for each, _ in parts)
        return (
            *ArrayColumn.write(folder, name, int(starts[-1]), text),
            *ArrayColumn.write(folder, f"{name}-starts", count + 1, [starts]),
        )

    def take(self, rows: Ints) -> Array:
        text = self._text.data
        bounds = zip(self._starts[rows].tolist(), self._starts[rows + 1].tolist(), strict=True)
        return np.fromiter((bytes(text[start:end]) for start, end in bounds), object, len(rows))

    def chunks(self, wanted: Mask) -> Iterator[Array]:
        rows = np.flatnonzero(wanted)
        return (self.take(rows[at : at + ROWS_AT_ONCE]) for at in range(0, len(rows), ROWS_AT_ONCE))

    def start_with(self, prefix: bytes) -> Mask:
        """Which rows go on after this beginning."""
        found = np.diff(self._starts) > len(prefix)
        if found.any():
            count = len(self._text) - len(prefix)
            windows: Array = np.ndarray(count, f"S{len(prefix)}", self._text.data, strides=(1,))
            found[found] = windows[self._starts[:-1][found]] == prefix
        return found


KINDS: dict[str, type[Column]] = {"array": ArrayColumn, "bytes": BytesColumn, "faiss": FlatColumn}


def write_column(
    folder: str, name: str, count: int, chunks: Iterable[Array], *, searched: bool = False
) -> tuple[str, tuple[Seal, ...]]:
    """The kind of column that suits these rows, and its new files."""
    remaining = iter(chunks)
    first = next(remaining)
    kind = "faiss" if searched else "bytes" if first.dtype == object else "array"
    return kind, KINDS[kind].write(folder, name, count, itertools.chain([first], remaining))


def read_rows(path: str, row: np.dtype[Any], wanted: Mask) -> Iterator[Array]:
    """The wanted ones of the rows that a file ends with. Reading, unlike mapping, holds none."""
    with open(path, "rb") as file:
        for start in range(0, len(wanted), ROWS_AT_ONCE):
            part = wanted[start : start + ROWS_AT_ONCE]
            if part.any():
                file.seek((start - len(wanted)) * row.itemsize, os.SEEK_END)
                rows = np.fromfile(file, row, len(part))
                yield rows if part.all() else rows[part]
