"""What all of `Collection`'s topics share."""

import os
from collections.abc import Iterable, Sequence
from io import IOBase
from typing import Self, TypeVar

import numpy as np

from cbir_index.images.source import ImageSource, PathLike, absolute
from cbir_index.progress import Progress, no_progress
from cbir_index.records import Hit
from cbir_index.store.store import Store

One = TypeVar("One", bound=ImageSource | int | Hit)


def as_list(values: One | Sequence[One] | None) -> list[One]:
    """One value, several or none. Text, bytes and an array of pixels count as one."""
    if values is None:
        return []
    if isinstance(values, np.ndarray):
        return list(values) if values.ndim == 1 else [values]
    several = isinstance(values, Iterable) and not isinstance(
        values, str | bytes | bytearray | IOBase
    )
    return list(values) if several else [values]  # type: ignore[arg-type, list-item]


class CollectionBase:
    def __init__(
        self,
        path: PathLike | None = None,
        *,
        progress: Progress = no_progress,
        source: str = "library",
    ) -> None:
        """Name a collection's folder: `path`, else `$CBIR_COLLECTION`, else `.cbir`.

        Nothing is created until `index` or `teach`. `progress` hears of long work, and `source` is
        logged with each search.
        """
        self.path = absolute(path or os.environ.get("CBIR_COLLECTION") or ".cbir")
        self._store = Store(self.path)
        self._progress = progress
        self._source = source

    def close(self) -> None:
        """Release the mapped files. All acknowledged work is already on disk."""
        self._store.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Collection({self.path!r})"
