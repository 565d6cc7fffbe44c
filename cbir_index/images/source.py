"""What callers may pass as an image, and its identity by content."""

import hashlib
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TypeAlias

import numpy as np
from PIL import Image

from cbir_index.arrays import Array
from cbir_index.errors import ImageError
from cbir_index.limits import MAX_FILE_BYTES

PathLike: TypeAlias = str | os.PathLike[str]
ImageSource: TypeAlias = PathLike | bytes | Image.Image | Array

_HASH_DIGITS = 32
_READ_AT_ONCE = 1 << 20


def absolute(path: PathLike) -> str:
    """The path with `~` expanded and its folders' links resolved. A linked file keeps its name."""
    full = os.path.expanduser(os.fspath(path))
    if os.path.isdir(full):
        return os.path.realpath(full)
    folder, name = os.path.split(full)
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def path_of(source: ImageSource) -> str | None:
    return absolute(source) if isinstance(source, str | os.PathLike) else None


@contextmanager
def open_bytes(source: PathLike | bytes) -> Iterator[BinaryIO]:
    """A file or bytes as a stream. Whatever goes wrong with it is an `ImageError` with its name."""
    name = "the image" if isinstance(source, bytes) else os.path.expanduser(os.fspath(source))
    try:
        if isinstance(source, bytes):
            _check_size(len(source))
            yield io.BytesIO(source)
            return
        status = os.stat(name)
        if not stat.S_ISREG(status.st_mode):
            raise ImageError("not a regular file")
        _check_size(status.st_size)
        with open(name, "rb") as file:
            yield io.BytesIO(file.read()) if status.st_size <= _READ_AT_ONCE else file
    except OSError as error:
        reason = (error.strerror or str(error)).lower()
        raise ImageError(reason, name, passing=not isinstance(error, PermissionError)) from error
    except ImageError as error:
        raise ImageError(error.reason, name, passing=error.passing) from error


def _check_size(size: int) -> None:
    if size == 0:
        raise ImageError("empty file")
    if size > MAX_FILE_BYTES:
        raise ImageError(f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB")


def hash_stream(stream: BinaryIO) -> str:
    digest = hashlib.sha256()
    while block := stream.read(_READ_AT_ONCE):
        digest.update(block)
    stream.seek(0)
    return digest.hexdigest()[:_HASH_DIGITS]


def content_hash(source: ImageSource) -> str:
    """The first 32 hex digits of the SHA-256 of a file's bytes, or of decoded pixels."""
    if isinstance(source, Image.Image | np.ndarray):
        values = np.asarray(source.convert("RGBA") if isinstance(source, Image.Image) else source)
        source = repr(values.shape).encode() + values.tobytes()
    with open_bytes(source) as stream:
        return hash_stream(stream)
