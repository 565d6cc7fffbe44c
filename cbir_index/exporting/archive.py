"""Originals as a ZIP that is made while it is read, in bounded memory and on no disk."""

import io
import os
import re
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, BinaryIO

from cbir_index.errors import CbirError
from cbir_index.exporting.names import Names
from cbir_index.media.pairs import shot_name
from cbir_index.text import encodable, folded, printable

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    from cbir_index.browsing.listing import IndexedImage

MISSING_LIST = "missing.txt"
_CHUNK_BYTES = 1 << 20
_UNPORTABLE = re.compile(r'[\x00-\x1f\\/:*?"<>|]')  # Windows would refuse these, or see a path.
_FIRST_TIME, _LAST_TIME = (1980, 1, 1, 0, 0, 0), (2107, 12, 31, 0, 0, 0)  # that a ZIP can hold


class _Pipe(io.RawIOBase):
    """Holds what is written until it is taken. It cannot seek, so `zipfile` never goes back."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, data: "ReadableBuffer") -> int:
        self._chunks.append(bytes(data))
        return len(self._chunks[-1])

    def take(self) -> bytes:
        taken, self._chunks = b"".join(self._chunks), []
        return taken


def zip_chunks(
    images: Iterable["IndexedImage"], open_original: Callable[["IndexedImage"], BinaryIO]
) -> Iterator[bytes]:
    """The files are stored as they are. Those that cannot be read are listed in a text file."""
    pipe, problems = _Pipe(), []
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, image in _named(images):
            try:
                file = open_original(image)
            except CbirError as error:
                problems.append(printable(str(error)) + "\n")
                continue
            with file, archive.open(_entry(name, os.fstat(file.fileno())), "w") as member:
                while chunk := file.read(_CHUNK_BYTES):
                    member.write(chunk)
                    yield pipe.take()
        if problems:
            archive.writestr(MISSING_LIST, "".join(problems))
    yield pipe.take()


def _named(images: Iterable["IndexedImage"]) -> Iterator[tuple[str, "IndexedImage"]]:
    """Distinct names. Files that shared a folder and a stem, as a RAW and its JPEG do, still do."""
    shots: dict[tuple[str, int], dict[str, IndexedImage]] = {}
    for image in {each.image_id: each for each in images}.values():
        suffix, key = os.path.splitext(_portable(image.path))[1], (shot_name(image.path), 0)
        if folded(suffix) in map(folded, shots.get(key, ())):
            key = key[0], image.image_id
        shots.setdefault(key, {})[suffix] = image
    names = Names([MISSING_LIST])
    for shot in shots.values():
        stem = os.path.splitext(_portable(next(iter(shot.values())).path))[0]
        stem = names.take(stem, lambda stem: [stem + suffix for suffix in shot])  # noqa: B023
        yield from ((stem + suffix, image) for suffix, image in shot.items())


def _portable(path: str) -> str:
    return _UNPORTABLE.sub("_", encodable(os.path.basename(path)))


def _entry(name: str, status: os.stat_result) -> zipfile.ZipInfo:
    changed = time.localtime(max(0, status.st_mtime))[:6]
    entry = zipfile.ZipInfo(name, min(max(changed, _FIRST_TIME), _LAST_TIME))
    entry.file_size = status.st_size  # From this, `zipfile` sees when it needs ZIP64.
    entry.external_attr = 0o100644 << 16
    return entry
