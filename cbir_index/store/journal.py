"""The append-only log of searches and marks. Writing to it needs no DuckDB.

A line is a CRC-32 in hex, a space and a JSON object. A search's id is the offset of its line.
"""

import json
import mmap
import os
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, BinaryIO, TypeAlias

from cbir_index.errors import DamageError, NotFoundError
from cbir_index.store.files import locked
from cbir_index.store.layout import JOURNAL, JOURNAL_LOCK

Event: TypeAlias = dict[str, Any]
SEARCH, MARKS = "search", "marks"
COMMAND_LINE = "cli"

_VOID = b"~\n"  # ends a line that a crash cut short, and that was never acknowledged
# Long, so that no search's id looks like a rank: `cbir select 2 5` must fail, not mark search 2.
_FIRST_LINE = b"cbir-index journal".ljust(998) + _VOID


def _encode(event: Event) -> bytes:
    text = json.dumps(event, separators=(",", ":")).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


def _decode(line: bytes) -> Event | None:
    text = line[9:-1]
    if not text or line[:9] != b"%08x " % zlib.crc32(text) or line[-1:] != b"\n":
        return None
    return json.loads(text.decode())


class Appender:
    """The journal, held for writing."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def append(self, event: Event, *, durable: bool = False) -> int:
        """Write an event and return its offset. A `durable` one outlasts a power cut."""
        offset, line = self.end_line(), _encode(event)
        try:
            while line:
                line = line[self._file.write(line) :]
            if durable:
                os.fsync(self._file.fileno())
        except BaseException:
            if line:  # A full disk leaves no half line behind.
                self._file.truncate(offset)
            raise
        return offset

    def end_line(self) -> int:
        """Void an unfinished last line, and return the offset of the next."""
        end = self._file.seek(0, os.SEEK_END)
        if not end or os.pread(self._file.fileno(), 1, end - 1) != b"\n":
            end += self._file.write(_VOID if end else _FIRST_LINE)
        return end


class Journal:
    def __init__(self, folder: str) -> None:
        self.path = os.path.join(folder, JOURNAL)
        self._lock = os.path.join(folder, JOURNAL_LOCK)

    def size(self) -> int:
        return os.path.getsize(self.path) if os.path.exists(self.path) else 0

    @contextmanager
    def appending(self) -> Iterator[Appender]:
        with self._locked(), open(self.path, "a+b", buffering=0) as file:
            yield Appender(file)

    def read(self, start: int, *, sync: bool = False) -> Iterator[tuple[int, int, Event | None]]:
        """The start, end and event of each whole line from an offset on. A void line has none."""
        for offset, line in self._lines(start, sync):
            event = _decode(line)
            if event is None and not line.endswith(_VOID):
                raise DamageError(f"{self.path} has been altered at byte {offset}")
            yield offset, offset + len(line), event

    def is_cut(self) -> bool:
        """Whether the last line is unfinished, though nobody is writing it."""
        if not self.size():
            return False
        with self._locked(), open(self.path, "rb") as file:
            file.seek(-1, os.SEEK_END)
            return file.read() != b"\n"

    def mend(self, least_size: int) -> None:
        """Void each altered line, and pad a cut file so that no search id is used twice."""
        with self.appending() as appender, open(self.path, "r+b") as file:
            appender.end_line()
            for offset, line in self._lines(0, False):
                if _decode(line) is None:
                    os.pwrite(file.fileno(), _VOID, max(0, offset + len(line) - len(_VOID)))
            if (size := self.size()) < least_size:
                os.pwrite(file.fileno(), _VOID, max(size, least_size - len(_VOID)))
            os.fsync(file.fileno())

    def _locked(self) -> AbstractContextManager[None]:
        busy = f"another cbir command has held {self.path} for a minute; end it and try again"
        return locked(self._lock, wait=60, busy=busy)

    def _lines(self, start: int, sync: bool) -> Iterator[tuple[int, bytes]]:
        if (stop := self.size()) <= start:
            return
        with open(self.path, "rb") as file:
            if sync:
                os.fsync(file.fileno())
            file.seek(start)
            for line in file:
                if start >= stop or not line.endswith(b"\n"):
                    return
                yield start, line
                start += len(line)

    def search(self, search_id: str) -> tuple[str, Event]:
        """A search's id and event. `last` is the latest search from the command line."""
        search_id = self._latest_search(COMMAND_LINE) if search_id == "last" else str(search_id)
        if search_id.isascii() and search_id.isdigit() and len(search_id) < 19:
            _, line = next(self._lines(int(search_id), False), (0, b""))
            if (event := _decode(line)) and event["type"] == SEARCH:
                return str(int(search_id)), event
        raise NotFoundError(
            f"no recorded search has the id {search_id!r}; "
            'list them with `cbir sql "from searches"`'
        )

    def lineage(self, search_id: str | None) -> Iterator[tuple[str, Event]]:
        """A search, then the one that it refines, and so on."""
        while search_id is not None:
            search_id, event = self.search(search_id)
            yield search_id, event
            search_id = event["refines"]

    def _latest_search(self, source: str) -> str:
        """The id of the last search from one source."""
        # Quotes inside JSON strings are escaped, so no file name can imitate this.
        marker = json.dumps({"type": SEARCH, "source": source}, separators=(",", ":"))[:-1].encode()
        if end := self.size():
            with (
                open(self.path, "rb") as file,
                mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as log,
            ):
                while (end := log.rfind(marker, 0, end)) >= 9:
                    log.seek(end - 9)
                    if _decode(log.readline()):
                        return str(end - 9)
        raise NotFoundError("no command-line search has been recorded; run `cbir search` first")
