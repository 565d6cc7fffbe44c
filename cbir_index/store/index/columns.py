"""Column files: a header, of NumPy or of a flat FAISS index, and then the rows. All are mapped."""

import io
import itertools
import mmap
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, BinaryIO

import numpy as np

from cbir_index.arrays import Array, Ints, Mask
from cbir_index.store.files import Checksum, write_checked
from cbir_index.store.index import vectors

ROWS_AT_ONCE = 2048
_STARTS = "-starts.npy"  # ends the second file of a column of `bytes`
_READ_AHEAD_BYTES = 1 << 20  # Linux reads little more for one request.


class MappedFile:
    """A file that stays readable after a writer has deleted it. It is parsed on first use."""

    def __init__(self, folder: str, name: str) -> None:
        self.name, self._is_read = name, False
        with open(folder + os.sep + name, "rb", buffering=0) as file:
            self.data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    @cached_property
    def index(self) -> Any:
        """The FAISS index in the file, or None."""
        return vectors.open_index(self.data, self.name)

    @cached_property
    def rows(self) -> Array:
        if self.index:
            shape, dtype = vectors.layout_of(self.index)
        else:
            header = io.BytesIO(self.data[8 : 10 + int.from_bytes(self.data[8:10], "little")])
            shape, _, dtype = np.lib.format.read_array_header_1_0(header)
        size = dtype.itemsize * int(np.prod(shape))
        return np.ndarray(shape, dtype, self.data, len(self.data) - size)

    def advise(self, advice: str, *span: int) -> None:
        if hasattr(mmap, advice):  # Windows takes none.
            self.data.madvise(getattr(mmap, advice), *span)  # type: ignore[attr-defined, unused-ignore]

    def read_ahead(self) -> None:
        """Fetch a cold file at the drive's full speed, before a scan."""
        for start in () if self._is_read else range(0, len(self.data), _READ_AHEAD_BYTES):
            self.advise("MADV_WILLNEED", start, _READ_AHEAD_BYTES)
        self._is_read = True


class Shard:
    """A run of a column's rows. `bytes` lie end to end, and a second file has their starts."""

    def __init__(self, *files: MappedFile) -> None:
        self.files = files

    def __len__(self) -> int:
        return len(self.files[-1].rows) - len(self.files[1:])

    def take(self, rows: Ints) -> Array:
        values = self.files[0].rows
        if self.files[1:]:
            text, starts = values.data, self.files[1].rows
            bounds = zip(starts[rows].tolist(), starts[rows + 1].tolist(), strict=True)
            return np.fromiter((bytes(text[start:end]) for start, end in bounds), object, len(rows))
        if values.flags.aligned:
            return values.take(rows, axis=0)
        # After FAISS's header the numbers are not aligned, and NumPy would first copy them all.
        return values.view(np.uint8).take(rows, axis=0).view(values.dtype)

    def chunks(self, wanted: Mask) -> Iterator[Array]:
        """The wanted rows, a few at a time, so that memory use stays flat."""
        self.files[0].read_ahead()
        for rows in in_chunks(np.flatnonzero(wanted)):
            yield self.take(rows)
            self.files[0].advise("MADV_DONTNEED")

    def start_with(self, prefix: bytes) -> Mask:
        """Which rows of `bytes` go on after this beginning."""
        text, starts = (each.rows for each in self.files)
        found = np.diff(starts) > len(prefix)
        if found.any():
            count = len(text) - len(prefix)
            windows: Array = np.ndarray(count, f"S{len(prefix)}", text.data, strides=(1,))
            found[found] = windows[starts[:-1][found]] == prefix
        return found


class UnsavedShard(Shard):
    def __init__(self, values: Array) -> None:
        self.files, self._values = (), values

    def __len__(self) -> int:
        return len(self._values)

    def take(self, rows: Ints) -> Array:
        return self._values[rows]


class Column:
    """Shards, one after another."""

    def __init__(self, shards: Sequence[Shard]) -> None:
        self.shards = shards
        self.starts = np.cumsum([0, *map(len, shards)])

    def take(self, rows: Ints) -> Array:
        if len(self.shards) == 1 or not len(rows):
            return self.shards[0].take(rows) if self.shards else np.empty(0)
        numbers = self.starts.searchsorted(rows, "right") - 1
        order = np.argsort(numbers, kind="stable")
        bounds = numbers[order].searchsorted(np.arange(len(self.starts))).tolist()
        parts = [
            shard.take(rows[order[low:high]] - start)
            for shard, start, low, high in zip(
                self.shards, self.starts, bounds, bounds[1:], strict=False
            )
            if low < high
        ]
        return np.concatenate(parts).take(np.argsort(order), axis=0) if parts[1:] else parts[0]

    def gather(self, rows: Ints) -> Array:
        """As `take`, in a pass over many rows, whose pages should not stay in memory."""
        files = [each.files[0] for each in self.shards if len(rows) > ROWS_AT_ONCE // 2]
        for file in files:
            file.read_ahead()
        taken = self.take(rows)
        for file in files:
            file.advise("MADV_DONTNEED")
        return taken


def in_chunks(rows: Ints) -> Iterator[Ints]:
    return (rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE))


def shards_of(files: Sequence[Checksum], mapped: Mapping[str, MappedFile]) -> list[Shard]:
    step = 2 if files[-1].name.endswith(_STARTS) else 1
    return [
        Shard(*(mapped[each.name] for each in files[start : start + step]))
        for start in range(0, len(files), step)
    ]


def write_column(
    folder: str, name: str, chunks: Iterable[Array], metric: str | None = None
) -> tuple[Checksum, ...]:
    """Write one shard, as a FAISS index if that can search such rows by `metric`."""
    remaining = (each for each in chunks if len(each))
    if (first := next(remaining, None)) is None:
        return ()
    name, chunks = re.sub(r"[^\w-]", "_", name, flags=re.ASCII), itertools.chain([first], remaining)
    if first.dtype != object:
        return (write_rows(folder, name, chunks, first, metric),)
    lengths = [0]

    def text() -> Iterator[Array]:
        for rows in chunks:
            lengths.extend(map(len, rows))
            yield np.frombuffer(b"".join(rows), np.uint8)

    written = write_rows(folder, name, text(), np.empty(0, np.uint8))
    return written, write_array(folder, name + _STARTS.removesuffix(".npy"), np.cumsum(lengths))


def write_array(folder: str, name: str, rows: Array) -> Checksum:
    return write_rows(folder, name, [rows], rows)


def write_rows(
    folder: str, name: str, chunks: Iterable[Array], example: Array, metric: str | None = None
) -> Checksum:
    # Before NumPy 2.4, times that a worker pickled would cause a warning.
    dtype = np.lib.format.drop_metadata(example.dtype)
    index = vectors.flat_index(example, metric)

    def write_header(file: BinaryIO, count: int) -> None:
        if index:
            file.write(vectors.flat_header(index, count))
        else:
            fields = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False}
            shape = count, *example.shape[1:]
            np.lib.format.write_array_header_1_0(file, fields | {"shape": shape})

    def write(file: BinaryIO) -> None:
        write_header(file, count := 0)  # It has the same length for any count.
        for chunk in chunks:
            file.write(np.ascontiguousarray(chunk, dtype).reshape(-1).view(np.uint8).data)
            count += len(chunk)
        file.seek(0)
        write_header(file, count)

    return write_checked(folder, name + (vectors.suffix_of(index) if index else ".npy"), write)
