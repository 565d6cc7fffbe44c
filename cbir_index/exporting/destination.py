"""The folder that an export fills. A file appears there whole or not at all."""

import filecmp
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO

from cbir_index.copies.cleanup.safe_move import move
from cbir_index.exporting.names import Names
from cbir_index.exporting.records import COPIED, LINKED, PRESENT, WRITTEN
from cbir_index.system import flush_to_drive
from cbir_index.text import folded

_DRAFT = re.compile(r"\.cbir-export-[0-9a-f]{16}")
_NUMBERS = re.compile(r"( \([0-9]+\))+$")


class Destination:
    """Knows what earlier exports left by looking at it, so it needs no list of its own."""

    def __init__(self, folder: str, *, link: bool) -> None:
        self.folder, self._link = folder, link
        os.makedirs(folder, exist_ok=True)
        names = sorted(os.listdir(folder), key=lambda name: (len(name), name))
        self._names = Names(names)
        self._unclaimed: dict[tuple[str, int], list[str]] = defaultdict(list)
        for path in (os.path.join(folder, name) for name in names):
            with suppress(OSError):
                if _DRAFT.fullmatch(os.path.basename(path)):  # A killed run left it.
                    os.remove(path)
                else:
                    self._unclaimed[_likeness(path)].append(path)

    def stem_for(self, source: str, named: Callable[[str], Sequence[str]]) -> str:
        """The stem under which a shot's first file is already here, or else a free one."""
        earlier = self._unclaimed[_likeness(source)]
        if found := next((each for each in earlier if self._stands_for(each, source)), None):
            earlier.remove(found)
            self._names.add(named(stem := _stem(found)))
            return stem
        return self._names.take(_stem(source), named)

    def put(self, source: str, target: str) -> str:
        """Copy or link a file, and return its status. Raises `FileExistsError` for another's."""
        if os.path.lexists(target):
            if self._stands_for(target, source):
                return PRESENT
            raise FileExistsError
        if self._link:
            os.symlink(source, target)
            return LINKED
        with self._draft() as (path, draft), open(source, "rb") as original:
            shutil.copyfileobj(original, draft)
            _finish(draft)
            status = os.stat(source)
            with suppress(PermissionError):  # Some shares let no one set a time.
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
            move(path, target)
        return COPIED

    def write(self, data: bytes, target: str, instead_of: str | None) -> str:
        """As `put`, for new bytes. They replace only a mere copy of, or link to, `instead_of`."""
        is_taken = os.path.lexists(target)
        if is_taken and os.path.isfile(target) and not os.path.islink(target):
            with open(target, "rb") as file:
                if file.read(len(data) + 1) == data:
                    return PRESENT
        if is_taken and not (instead_of and _is_duplicate(target, instead_of)):
            raise FileExistsError
        with self._draft() as (path, draft):
            draft.write(data)
            _finish(draft)
            (os.replace if is_taken else move)(path, target)  # Neither follows a link.
        return WRITTEN

    def _stands_for(self, target: str, source: str) -> bool:
        """A link is no stand-in for a copy: it dies with the original."""
        return (self._link or not os.path.islink(target)) and _is_duplicate(target, source)

    @contextmanager
    def _draft(self) -> Iterator[tuple[str, BinaryIO]]:
        path = os.path.join(self.folder, f".cbir-export-{os.urandom(8).hex()}")
        try:
            with open(path, "xb") as file:
                yield path, file
        finally:
            with suppress(FileNotFoundError):
                os.remove(path)


def _finish(draft: BinaryIO) -> None:
    flush_to_drive(draft)
    draft.close()


def _is_duplicate(target: str, source: str) -> bool:
    """Whether `target` is a link to `source`, or another file with the same bytes."""
    if os.path.islink(target):
        return os.path.exists(target) and os.path.samefile(target, source)
    is_behind_link = os.path.realpath(source) == target
    return not is_behind_link and filecmp.cmp(target, source, shallow=False)


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _likeness(path: str) -> tuple[str, int]:
    """What an original and its export share: the name but for its number, and the size."""
    name = _NUMBERS.sub("", _stem(path)) + os.path.splitext(path)[1]
    return folded(name), os.path.getsize(path)
