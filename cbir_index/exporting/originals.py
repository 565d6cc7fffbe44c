"""Opening an indexed file for others to read: only while it holds what was indexed."""

import os
import stat
from importlib.util import find_spec
from typing import BinaryIO

import numpy as np

from cbir_index.browsing.listing import IndexedImage
from cbir_index.errors import CbirError, ImageError, NotFoundError, UsageError
from cbir_index.media.formats import HEADER_BYTES, VIDEO, kind_by_header
from cbir_index.media.source import hash_stream
from cbir_index.store.store import Store
from cbir_index.system import changed_ns

# Hashing a larger file would hold up its first frame by seconds, so there its size and time decide.
_ALWAYS_HASHED_BYTES = 200_000_000
_MOST_REMEMBERED = 1000


class Originals:
    """Remembers which files it has hashed, since a player asks for a video many times."""

    def __init__(self, store: Store) -> None:
        self._store, self._verified = store, set[tuple[object, ...]]()

    def open(self, image: IndexedImage) -> BinaryIO:
        """The open file is what is checked, so a link that is swapped meanwhile gains nothing."""
        if not image.bytes:
            raise NotFoundError(f"{image.path} is an item without a file")
        try:
            file = open(image.path, "rb", opener=_without_waiting)  # noqa: SIM115
        except OSError as error:
            raise NotFoundError(f"cannot open {image.path}: {error.strerror}") from None
        try:
            if not self._is_as_indexed(image, file):
                raise CbirError(f"{image.path} has changed since it was indexed; run `cbir index`")
        except BaseException:
            file.close()
            raise
        return file

    def video_part(self, image: IndexedImage, part: int) -> bytes:
        with self.open(image) as file:
            if part < 0 or kind_by_header(file.read(HEADER_BYTES)) is not VIDEO:
                raise UsageError("only a video has parts, and they count from 0")
            if not find_spec("av"):
                raise ImageError(VIDEO.without_extra, image.path)
            from cbir_index.exporting.webm import webm_part

            file.seek(0)
            return webm_part(file, part)

    def _is_as_indexed(self, image: IndexedImage, file: BinaryIO) -> bool:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_size != image.bytes:
            return False
        if image.bytes > _ALWAYS_HASHED_BYTES and self._is_untouched(image, status):
            return True
        state = image.content_hash, status.st_dev, status.st_ino, changed_ns(status)
        if state not in self._verified:
            if hash_stream(file) != image.content_hash:
                return False
            if len(self._verified) >= _MOST_REMEMBERED:
                self._verified.clear()
            self._verified.add(state)
        return True

    def _is_untouched(self, image: IndexedImage, status: os.stat_result) -> bool:
        """Whether the open file lies at its path, not behind a link, and has its indexed time."""
        snapshot = self._store.snapshot()
        entries = snapshot.entries(np.flatnonzero(snapshot.with_ids(np.array([image.image_id]))))
        is_own = os.path.realpath(image.path) == image.path
        is_own = is_own and os.path.samestat(os.lstat(image.path), status)
        return is_own and status.st_mtime_ns in entries["modified_ns"]


def _without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe would wait for a writer."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
