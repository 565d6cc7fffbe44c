"""What callers may pass as an image, and its identity by content."""

import hashlib
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TypeAlias, cast

import numpy as np
from PIL import Image

from cbir_index.arrays import Array
from cbir_index.errors import ImageError, UsageError
from cbir_index.limits import MAX_FILE_BYTES
from cbir_index.media.formats import HEADER_BYTES, VIDEO, kind_by_header
from cbir_index.records import Box

PathLike: TypeAlias = str | os.PathLike[str]
ImageSource: TypeAlias = PathLike | bytes | Image.Image | Array

_HASH_DIGITS = 32
_READ_AT_ONCE = 1 << 20


def absolute(path: PathLike) -> str:
    """The path with `~` expanded and its folders' links resolved. A linked file keeps its name."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fspath(path):
        raise UsageError(f"{path!r:.60} is not a path")
    full = os.path.expanduser(os.fspath(path))
    if not os.path.isfile(full):
        return os.path.realpath(full)
    folder, name = os.path.split(full)
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def path_of(source: ImageSource) -> str | None:
    return absolute(source) if isinstance(source, str | os.PathLike) else None


def whole_box(box: Box) -> Box:
    try:
        x, y, width, height = (round(value) for value in box)
    except (TypeError, ValueError, OverflowError):
        raise UsageError("a box is four numbers: x, y, width and height") from None
    return int(x), int(y), int(width), int(height)


@contextmanager
def open_bytes(source: PathLike | bytes) -> Iterator[BinaryIO]:
    """A file or bytes as a stream. Whatever goes wrong with it is an `ImageError` with its name."""
    if not isinstance(source, str | bytes | os.PathLike):
        raise UsageError("an image is a path, bytes, a Pillow image or an RGB array")
    name = "the image" if isinstance(source, bytes) else os.path.expanduser(os.fspath(source))
    try:
        if isinstance(source, bytes):
            yield _checked(io.BytesIO(source), len(source))
            return
        status = os.stat(name)
        if not stat.S_ISREG(status.st_mode):
            raise ImageError("not a regular file")
        with open(name, "rb") as file:
            if status.st_size <= _READ_AT_ONCE:
                yield _checked(io.BytesIO(file.read()), status.st_size)
                return
            watched = _Watched(file, name)
            try:
                yield _checked(cast(BinaryIO, watched), status.st_size)
            finally:
                if watched.failure:
                    raise watched.failure
    except OSError as error:
        reason = (error.strerror or str(error)).lower()
        raise ImageError(reason, name, passing=True) from error
    except ImageError as error:
        raise ImageError(
            error.reason, name, passing=error.passing, needs_extra=error.needs_extra
        ) from error


class _Watched(io.BufferedIOBase):
    """Remembers a failure of the drive, which decoders would swallow or blame on the file."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self.name = file, name
        self.failure: OSError | None = None

    def read(self, size: int | None = -1) -> bytes:
        try:
            return self._file.read(-1 if size is None else size)
        except OSError as error:
            self.failure = error
            raise

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def _checked(stream: BinaryIO, size: int) -> BinaryIO:
    if size == 0:
        raise ImageError("empty file")
    if size > MAX_FILE_BYTES:
        if kind_by_header(stream.read(HEADER_BYTES)) is not VIDEO:  # which is never held whole
            raise ImageError(f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
        stream.seek(0)
    return stream


def hash_stream(stream: BinaryIO) -> str:
    digest = hashlib.sha256()
    while block := stream.read(_READ_AT_ONCE):
        digest.update(block)
    stream.seek(0)
    return digest.hexdigest()[:_HASH_DIGITS]


def content_hash(source: ImageSource) -> str:
    """The first 32 hex digits of the SHA-256 of a file's bytes, or of decoded pixels."""
    if isinstance(source, Image.Image | np.ndarray):
        try:
            values = np.asarray(
                source if isinstance(source, np.ndarray) else source.convert("RGBA")
            )
        except (OSError, ValueError) as error:
            raise ImageError(str(error), "the image") from error
        source = repr(values.shape).encode() + values.tobytes()
    with open_bytes(source) as stream:
        return hash_stream(stream)
