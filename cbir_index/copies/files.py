"""The indexed files as they are on disk now."""

import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from cbir_index.arrays import Ints
from cbir_index.errors import ImageError
from cbir_index.media.source import content_hash
from cbir_index.store.snapshot import Snapshot


class File(NamedTuple):
    row: int
    path: str
    content: str  # its hash
    image_id: int
    pixels: int
    bytes: int
    modified_ns: int
    inode: tuple[int, int]  # the device and number of what the path leads to
    links: int  # how many hard links that has
    symbolic: bool


def unchanged_files(snapshot: Snapshot, rows: Ints) -> list[File]:
    """Those of the rows whose files still hold what was indexed."""
    fields = ["hash", "image_id", "width", "height", "bytes", "modified_ns"]
    entries = snapshot.entries(rows)[fields].tolist()
    files = []
    for row, path, entry in zip(rows.tolist(), snapshot.paths(rows), entries, strict=True):
        digest, image_id, width, height, size, modified_ns = entry
        with suppress(OSError, ImageError):
            status = os.lstat(path)
            if symbolic := stat.S_ISLNK(status.st_mode):
                status = os.stat(path)
            untouched = (status.st_size, status.st_mtime_ns) == (size, modified_ns)
            if untouched or content_hash(path) == digest.decode():
                indexed = row, path, digest.decode(), image_id, width * height, size, modified_ns
                files.append(
                    File(*indexed, (status.st_dev, status.st_ino), status.st_nlink, symbolic)
                )
    return files


def by_content(files: Iterable[File]) -> dict[str, list[File]]:
    contents: dict[str, list[File]] = {}
    for file in files:
        contents.setdefault(file.content, []).append(file)
    return contents


def freeable_bytes(kept: File, others: Sequence[File]) -> int:
    """Deleting a name frees its bytes only once no hard link to them is left."""
    names: dict[tuple[int, int], list[File]] = {}
    for file in others:
        if not file.symbolic and file.inode != kept.inode:
            names.setdefault(file.inode, []).append(file)
    return sum(same[0].bytes for same in names.values() if len(same) >= same[0].links)
