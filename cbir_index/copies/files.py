"""The indexed files as they are on disk now."""

import math
import os
import stat
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from cbir_index.arrays import Ints
from cbir_index.errors import ImageError
from cbir_index.media.io_map import io_map
from cbir_index.media.source import content_hash
from cbir_index.progress import Progress, no_progress
from cbir_index.search.dates import recorded_times
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.text import folded
from cbir_index.workers.pools import thread_map


class File(NamedTuple):
    path: str
    content: str  # its hash
    width: int
    height: int
    status: os.stat_result  # of what the path leads to
    symbolic: bool
    row: int = -1
    image_id: int = 0
    added: int = 0  # rises from one run of `index` to the next
    taken_at: datetime | None = None
    at: float | None = None  # seconds into a video

    @property
    def inode(self) -> tuple[int, int]:
        return self.status.st_dev, self.status.st_ino

    @property
    def drive(self) -> tuple[int, str]:
        """On Windows, a clone has its source's number under another letter."""
        return self.status.st_dev, os.path.splitdrive(self.path)[0]

    @property
    def pixels(self) -> int:
        return self.width * self.height

    @property
    def bytes(self) -> int:
        return self.status.st_size


class Survey:
    """Looks at files, and notes those that it has to leave out."""

    def __init__(self, progress: Progress = no_progress) -> None:
        self.unreadable: set[str] = set()
        self.changed: set[str] = set()
        self._intact: set[str] = set()
        self._progress = progress

    def unchanged(self, snapshot: Snapshot, rows: Ints) -> list[File]:
        """The files of these rows, but for those whose size or time betrays other bytes."""
        fields = ["hash", "image_id", "width", "height", "bytes", "modified_ns", "added", "at"]
        entries = snapshot.entries(rows)[fields].tolist()
        files = []
        paths, times = snapshot.paths(rows), recorded_times(snapshot, rows).tolist()
        known = rows.tolist(), paths, times, entries, io_map(self._looked_at, paths)
        for row, path, taken_at, entry, seen in zip(*known, strict=True):
            if seen is None:
                continue
            digest, image_id, width, height, size, modified_ns, added, at = entry
            status, symbolic = seen
            indexed = row, image_id, added, taken_at, None if math.isnan(at) else at
            file = File(path, digest.decode(), width, height, status, symbolic, *indexed)
            if (file.bytes, status.st_mtime_ns) == (size, modified_ns) or self.is_intact(file):
                files.append(file)
        return files

    def _looked_at(self, path: str) -> tuple[os.stat_result, bool] | None:
        try:
            return look_at(path)
        except OSError:
            self.unreadable.add(path)
            return None

    def is_intact(self, file: File) -> bool:
        """Whether the file holds the bytes that were indexed. It is read only once."""
        if not any(file.path in each for each in (self._intact, self.changed, self.unreadable)):
            try:
                same = content_hash(file.path) == file.content
                (self._intact if same else self.changed).add(file.path)
            except ImageError as error:
                (self.unreadable if error.passing else self.changed).add(file.path)
        return file.path in self._intact

    def intact(self, files: Sequence[File]) -> list[File]:
        sound = []
        for done, is_intact in enumerate(thread_map(self.is_intact, files)):
            sound += [files[done]] * is_intact
            self._progress("Checking bytes", done + 1, len(files))
        return sound


def look_at(path: str) -> tuple[os.stat_result, bool]:
    """The status of what a path leads to, and whether it is a symbolic link."""
    status = os.lstat(path)
    symbolic = stat.S_ISLNK(status.st_mode)
    return os.stat(path) if symbolic else status, symbolic


def by_content(files: Iterable[File]) -> dict[str, list[File]]:
    contents: dict[str, list[File]] = {}
    for file in files:
        contents.setdefault(file.content, []).append(file)
    return contents


def is_one_entry(one: File, other: File) -> bool:
    """Whether deleting either path would delete both: a bind mount, or another letter case."""
    if one.symbolic or other.symbolic:
        return one.path == other.path
    (folder, name), (other_folder, other_name) = (os.path.split(x.path) for x in (one, other))
    try:
        if one.inode == other.inode:
            return one.status.st_nlink == 1 or (
                folded(name) == folded(other_name) and os.path.samefile(folder, other_folder)
            )
        # Some network drives make up a new number for each spelling.
        return folded(one.path) == folded(other.path) and not (
            _is_spelled_so(one.path) and _is_spelled_so(other.path)
        )
    except OSError:
        return False


def _is_spelled_so(path: str) -> bool:
    folder, name = os.path.split(path)
    return not name or (name in os.listdir(folder) and _is_spelled_so(folder))


def once_each(files: Sequence[File]) -> list[File]:
    """Files of one content, without the further paths to one that is reached twice."""
    kept: list[File] = []
    alike: dict[object, list[File]] = {}
    for file in sorted(files, key=lambda each: -each.image_id):  # The latest spelling is right.
        lists = [alike.setdefault(key, []) for key in (file.inode, folded(file.path))]
        if not any(is_one_entry(file, other) for others in lists for other in others):
            kept.append(file)
            for others in lists:
                others.append(file)
    return kept


def may_be_one_file(one: File, other: File) -> bool:
    """Whether they are hard links, or look like one file on a share that is mounted twice."""

    def marks(file: File) -> tuple[int, int, str]:
        return file.status.st_mtime_ns, file.status.st_ctime_ns, folded(os.path.basename(file.path))

    on_two_drives = one.status.st_dev != other.status.st_dev
    return one.inode == other.inode or (on_two_drives and marks(one) == marks(other))


def freeable_bytes(spares: Sequence[File]) -> int:
    """The bytes that deleting these would free: none, while a hard link to them is left."""
    names: dict[tuple[int, int], list[File]] = {}
    for file in spares:
        names.setdefault(file.inode, []).append(file)
    return sum(same[0].bytes for same in names.values() if len(same) >= same[0].status.st_nlink)
