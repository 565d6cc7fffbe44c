"""Arguments as callers give them."""

import os
from collections.abc import Iterable, Sequence
from io import IOBase
from typing import TypeVar

import numpy as np

from cbir_index.errors import NotFoundError
from cbir_index.media.source import ImageSource, PathLike, absolute

Folders = PathLike | Sequence[PathLike] | None
One = TypeVar("One", bound=ImageSource | int)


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


def existing_folder(path: PathLike) -> str:
    if not os.path.exists(folder := absolute(path)):
        raise NotFoundError(f"there is no folder {folder}; check its spelling")
    return folder
