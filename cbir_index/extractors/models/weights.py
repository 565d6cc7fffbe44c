"""A publisher's safetensors file, read an array at a time."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from safetensors import safe_open

from cbir_index.arrays import Array


class Weights:
    """`companions` are the recipe's other downloads."""

    def __init__(self, path: Path, *companions: Path) -> None:
        self.companions = companions
        self._opened = ExitStack()
        self._file = self._opened.enter_context(safe_open(path, "numpy"))
        self._names = set(self._file.keys())

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> Array:
        return self._file.get_tensor(name)

    def in_runs(self, name: str, rows: int) -> Iterator[Array]:
        """A table too large to hold, so many rows at a time."""
        table = self._file.get_slice(name)
        count = table.get_shape()[0]
        return (table[start : min(start + rows, count)] for start in range(0, count, rows))

    def close(self) -> None:
        """Windows cannot delete a file that is mapped."""
        self._opened.close()
