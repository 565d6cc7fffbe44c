"""The folder that `--move-to` fills, with its log of where each file came from."""

import itertools
import json
import os
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import NamedTuple

from cbir_index.copies.cleanup.safe_move import is_same_place, move
from cbir_index.copies.files import folded
from cbir_index.copies.records import LEFT, RESTORED, Move
from cbir_index.errors import ImageError, NotFoundError
from cbir_index.media.paths import is_under
from cbir_index.media.source import content_hash
from cbir_index.system import flush_to_drive, sync_folder

LOG = "cbir-moves.jsonl"


class _Entry(NamedTuple):
    name: str  # inside the folder, so that the folder itself may move
    origin: str
    drive: str  # where the origin's drive is mounted


class Quarantine:
    def __init__(self, folder: str) -> None:
        self.folder, self._log = folder, os.path.join(folder, LOG)

    def free_place(self, name: str, planned: Container[str] = ()) -> str:
        """`planned` has the folded paths that other files will take."""
        stem, suffix = os.path.splitext(os.path.join(self.folder, name))
        places = (f"{stem} ({n}){suffix}" if n > 1 else stem + suffix for n in itertools.count(1))
        return next(x for x in places if not os.path.lexists(x) and folded(x) not in planned)

    def take(self, path: str, place: str) -> None:
        """The log hears of a move first, so no file is ever here without its origin."""
        entry = _Entry(os.path.relpath(place, self.folder), path, _mount_point(path))
        os.makedirs(self.folder, exist_ok=True)
        with open(self._log, "a", encoding="ascii") as log:
            log.write("\n" + json.dumps(entry._asdict()))  # A line cut short spoils no other.
            flush_to_drive(log)
        sync_folder(self.folder)
        move(path, place)

    def restore(self) -> Iterator[Move]:
        """Put back all that is still here. A file whose place is taken stays."""
        if not os.path.isfile(self._log):
            raise NotFoundError(f"{self.folder} has no {LOG}; name a folder that --move-to filled")
        for entry in self._entries():
            path = os.path.realpath(os.path.join(self.folder, entry.name))
            if is_under(path, self.folder) and os.path.isfile(path):
                size = os.path.getsize(path)
                try:
                    obstacle = _put_back(path, entry)
                except (OSError, ImageError) as error:
                    obstacle = trouble(error)
                yield Move(path, LEFT if obstacle else RESTORED, entry.origin, size, obstacle or "")
                self._prune(os.path.dirname(path))

    def vacated(self) -> list[str]:
        """The paths whose files are here now."""
        entries = self._entries() if os.path.isfile(self._log) else []
        here = (x.origin for x in entries if os.path.isfile(os.path.join(self.folder, x.name)))
        return [path for path in here if not os.path.lexists(path)]

    def _entries(self) -> list[_Entry]:
        """The latest for each name."""
        entries = {}
        with open(self._log, "rb") as log:
            for line in log:
                with suppress(ValueError, TypeError):
                    entry = _Entry(**json.loads(line))
                    if all(isinstance(each, str) for each in entry) and os.path.isabs(entry.origin):
                        entries[entry.name] = entry
        return list(entries.values())

    def _prune(self, folder: str) -> None:
        with suppress(OSError):  # It is not empty.
            while folder != self.folder:
                os.rmdir(folder)
                folder = os.path.dirname(folder)


def _put_back(path: str, entry: _Entry) -> str | None:
    if not os.path.ismount(entry.drive):
        return f"the drive {entry.drive} is away"
    if not os.path.lexists(entry.origin):
        move(path, entry.origin)
    elif (
        os.path.islink(entry.origin)
        or content_hash(entry.origin) != content_hash(path)
        or is_same_place(path, entry.origin)
    ):
        return "another file is in its place"
    else:  # A kill left it in both places.
        os.remove(path)
    return None


def _mount_point(path: str) -> str:
    return path if os.path.ismount(path) else _mount_point(os.path.dirname(path))


def trouble(error: OSError | ImageError) -> str:
    return str(error) if isinstance(error, ImageError) else (error.strerror or str(error)).lower()
