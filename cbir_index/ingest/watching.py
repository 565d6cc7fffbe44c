"""`index --watch`: the system reports changes, and only what changed is looked at."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from threading import Event
from typing import NamedTuple, TypeAlias

import watchfiles
from watchfiles._rust_notify import WatchfilesRustInternalError

from cbir_index.errors import BusyError
from cbir_index.media.paths import is_under
from cbir_index.reports import IndexReport

Drives: TypeAlias = dict[str, tuple[int, int] | None]  # the device and inode of each folder

_QUIET_SECONDS = 1.5  # after a path's last event, before it is read
_LONGEST_HOLD_SECONDS = 5  # that a busy file may delay those that are quiet
_TICK_MS = 250
_LOOK_AT_DRIVES_SECONDS = 5
_RESCAN_SECONDS = 10  # where the system cannot report changes


class _Unwatchable(Exception):
    """The system has run out of watches, or a name is not UTF-8, which watchfiles needs."""


class Watch(NamedTuple):
    # Indexes some paths, or with None everything. Also returns the files still being written.
    update: Callable[[Sequence[str] | None], tuple[IndexReport, Sequence[str]]]
    places: Callable[[], Sequence[str]]  # the folders, those they link to, and their mount points
    collection: str
    stop: Event

    def reports(self) -> Iterator[IndexReport]:
        """The report of a whole run, and then that of each change, until `stop` is set."""
        last = None
        for report in self._runs():
            news = last is None or not {*report.messages()} <= {*last.messages()}
            if news or report.changed:
                yield report
            last = report

    def _runs(self) -> Iterator[IndexReport]:
        try:
            while not self.stop.is_set():
                yield from self._until_drives_change()
        except _Unwatchable as error:
            yield from self._by_rescanning(str(error))

    def _until_drives_change(self) -> Iterator[IndexReport]:
        drives = self._drives()
        pending: dict[str, float] = {}  # with the time of each one's last event
        whole, held_since, looked_at = True, 0.0, 0.0
        for paths in self._events([path for path, identity in drives.items() if identity]):
            now = time.monotonic()
            held_since = held_since if pending else now
            pending |= dict.fromkeys(paths, now)
            quiet = {path for path, at in pending.items() if now - at >= _QUIET_SECONDS}
            # Together if they can be, since a move is a deletion and an addition.
            due = quiet and (len(quiet) == len(pending) or now - held_since > _LONGEST_HOLD_SECONDS)
            if due or now - looked_at > _LOOK_AT_DRIVES_SECONDS:
                looked_at = now
                if self._needs_new_watcher(drives):
                    return
            if whole or due:  # The whole run comes once the watcher stands, so nothing slips by.
                try:
                    report, unfinished = self.update(None if whole else sorted(quiet))
                except BusyError:
                    continue
                held_since = time.monotonic()
                pending = {path: at for path, at in pending.items() if path not in quiet}
                pending |= dict.fromkeys(unfinished, held_since)
                yield report
                whole = False

    def _by_rescanning(self, cause: str) -> Iterator[IndexReport]:
        notices = [
            f"changes are looked for every {_RESCAN_SECONDS} s, since watching failed: {cause}"
        ]
        while not self.stop.is_set():
            with suppress(BusyError):
                report, _ = self.update(None)
                yield replace(report, notices=[*notices, *report.notices])
                notices = []
            self.stop.wait(_RESCAN_SECONDS)

    def _drives(self) -> Drives:
        return {path: _identity(path) for path in self.places()}

    def _needs_new_watcher(self, drives: Drives) -> bool:
        """Whether a drive came or went, or a folder outside those watched was added."""
        return any(
            identity != drives[path] if path in drives else not _is_inside(path, [*drives])
            for path, identity in self._drives().items()
        )

    def _events(self, folders: Sequence[str]) -> Iterator[list[str]]:
        """The paths that changed, or none, at least once a tick."""
        try:
            for changes in watchfiles.watch(
                *(path for path in folders if not _is_inside(path, folders)),
                watch_filter=None,
                debounce=2 * _TICK_MS,
                step=_TICK_MS,
                rust_timeout=_TICK_MS,
                yield_on_timeout=True,
                stop_event=self.stop,
                ignore_permission_denied=True,
            ):
                yield [
                    path
                    for change, path in changes
                    if not is_under(path, self.collection)
                    and not (change == watchfiles.Change.modified and os.path.isdir(path))
                ]
        except (OSError, UnicodeError, WatchfilesRustInternalError) as error:
            raise _Unwatchable(error) from error


def _is_inside(path: str, folders: Sequence[str]) -> bool:
    return any(is_under(path, each) for each in folders if each != path)


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino
