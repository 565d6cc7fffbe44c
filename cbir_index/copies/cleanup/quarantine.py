"""The folder that `--move-to` fills, with its log of where each file came from."""

import itertools
import json
import os
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from cbir_index.copies.cleanup.safe_move import is_same_place, move
from cbir_index.copies.records import LEFT, RESTORED, Move
from cbir_index.errors import ImageError, NotFoundError
from cbir_index.media.paths import is_under
from cbir_index.media.source import content_hash
from cbir_index.system import flush_to_drive, sync_folder
from cbir_index.text import folded

LOG = "cbir-moves.jsonl"


class _Entry(NamedTuple):
    name: str  # inside the folder, so that the folder itself may move
    origin: str
    drive: str  # where the origin's drive is mounted
    kept: str = ""  # the file that stands in for it, which shows where their folder has gone
    kept_id: int = 0


class Library(NamedTuple):
    """What a collection has indexed now."""

    folders: Sequence[str] = ()
    paths: Mapping[int, str] = {}  # by image id


class Quarantine:
    def __init__(self, folder: str) -> None:
        self.folder, self._log = folder, os.path.join(folder, LOG)

    def free_place(self, name: str, planned: Container[str] = ()) -> str:
        """A path that is not taken, nor among the folded ones that are `planned`."""
        stem, suffix = os.path.splitext(os.path.join(self.folder, name))
        places = (f"{stem} ({n}){suffix}" if n > 1 else stem + suffix for n in itertools.count(1))
        return next(x for x in places if not os.path.lexists(x) and folded(x) not in planned)

    def take(self, path: str, place: str, kept: str = "", kept_id: int = 0) -> None:
        """Log a move and then make it, so that no file is ever here without its origin."""
        entry = _Entry(os.path.relpath(place, self.folder), path, mount_point(path), kept, kept_id)
        os.makedirs(self.folder, exist_ok=True)
        with open(self._log, "a", encoding="ascii") as log:
            log.write("\n" + json.dumps(entry._asdict()))  # A line cut short spoils no other.
            flush_to_drive(log)
        sync_folder(self.folder)
        move(path, place)

    def restore(self, library: Library) -> Iterator[Move]:
        """Put back all that is still here. A file whose place is taken stays."""
        if not os.path.isfile(self._log):
            raise NotFoundError(
                f"{self.folder} has no {LOG}; name a folder that spares were moved to"
            )
        for entry in self._entries():
            path = os.path.realpath(os.path.join(self.folder, entry.name))
            if is_under(path, self.folder) and os.path.isfile(path):
                size, renamed = os.path.getsize(path), _new_home(entry, library)
                to = renamed or entry.origin
                try:
                    obstacle = (None if renamed else _absence(entry, library)) or _put_back(
                        path, to
                    )
                except (OSError, ImageError) as error:
                    obstacle = trouble(error)
                yield Move(path, LEFT if obstacle else RESTORED, to, size, obstacle or "")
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
                    if [*map(type, entry)] == [str] * 4 + [int] and os.path.isabs(entry.origin):
                        entries[entry.name] = entry
        return list(entries.values())

    def _prune(self, folder: str) -> None:
        with suppress(OSError):  # It is not empty.
            while folder != self.folder:
                os.rmdir(folder)
                folder = os.path.dirname(folder)


def _new_home(entry: _Entry, library: Library) -> str | None:
    """Where a file belongs if the folder that it shared with the kept file has been renamed."""
    with suppress(ValueError):  # They share none.
        shared = os.path.commonpath([entry.origin, entry.kept])
        now, inside = library.paths.get(entry.kept_id, ""), entry.kept.removeprefix(shared)
        if not os.path.isdir(shared) and now.endswith(inside) and os.path.isfile(now):
            return now.removesuffix(inside) + entry.origin.removeprefix(shared)
    return None


def _absence(entry: _Entry, library: Library) -> str | None:
    """Why a file's old place is out of reach. A folder is made again only where it is indexed."""
    if not os.path.ismount(entry.drive):
        return f"the drive {entry.drive} is away"
    folder = os.path.dirname(entry.origin)
    if any(is_under(folder, x) and os.path.isdir(x) for x in (folder, *library.folders)):
        return None
    return f"{folder} is gone; index the library where it is now, or make that folder again"


def _put_back(path: str, to: str) -> str | None:
    if not os.path.lexists(to):
        move(path, to)
    elif os.path.islink(to) or content_hash(to) != content_hash(path) or is_same_place(path, to):
        return "another file is in its place"
    else:  # A kill left it in both places.
        os.remove(path)
    return None


def mount_point(path: str) -> str:
    return path if os.path.ismount(path) else mount_point(os.path.dirname(path))


def trouble(error: OSError | ImageError) -> str:
    return str(error) if isinstance(error, ImageError) else (error.strerror or str(error)).lower()
