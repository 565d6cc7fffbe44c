"""`index --watch`: changes are reported by the system or found by polling, and then applied."""

import os
import platform
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from threading import Event
from typing import NamedTuple, TypeAlias

import watchfiles
from watchfiles._rust_notify import WatchfilesRustInternalError

from cbir_index.errors import BusyError
from cbir_index.ingest.drives import mount_points
from cbir_index.ingest.remembered import load_exclusions
from cbir_index.media.find import Scan, scan_folders
from cbir_index.media.paths import is_under
from cbir_index.reports import IndexReport
from cbir_index.store.store import Store

# Takes folders, and yields the paths that changed in them, or none, at least once a tick.
_Source: TypeAlias = Callable[[Sequence[str]], Iterator[list[str]]]

_QUIET_SECONDS = 1.5  # after a path's last event, before it is read
_LONGEST_HOLD_SECONDS = 5  # that a busy file may delay those that are quiet
_TICK_MS = 250
_LOOK_AT_DRIVES_SECONDS = 5
_SHORTEST_POLL_SECONDS = 2
_POLLING_SHARE = 0.005  # of one core, at most: a longer scan is followed by a longer pause


class _Unwatchable(Exception):
    """A folder is unreadable, watches have run out, or a name is not UTF-8, as watchfiles needs."""


class Watch(NamedTuple):
    """Keeps an index in step with its folders."""

    # Indexes some paths, or with None everything. Also returns the files still being written.
    update: Callable[[Sequence[str] | None], tuple[IndexReport, Sequence[str]]]
    places: Callable[[], Sequence[str]]  # the folders, those they link to, and their mount points
    store: Store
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
        source, notices = self._polled if _must_poll() else self._notified, list[str]()
        while not self.stop.is_set():
            try:
                for report in self._until_drives_change(source):
                    yield replace(report, notices=[*notices, *report.notices])
                    notices = []
            except _Unwatchable as error:
                source = self._polled
                notices = [f"changes are found by polling, since watching failed: {error}"]

    def _until_drives_change(self, source: _Source) -> Iterator[IndexReport]:
        identities = {path: _identity(path) for path in self.places()}
        mounts = _mounts_in([*identities])
        pending: dict[str, float] = {}  # with the time of each one's last event
        whole, held_since, looked_at = True, 0.0, 0.0
        for paths in source([path for path, identity in identities.items() if identity]):
            now = time.monotonic()
            held_since = held_since if pending else now
            pending |= dict.fromkeys(paths, now)
            quiet = {path for path, at in pending.items() if now - at >= _QUIET_SECONDS}
            # Together if they can be, since a move is a deletion and an addition.
            due = quiet and (len(quiet) == len(pending) or now - held_since > _LONGEST_HOLD_SECONDS)
            if due or now - looked_at > _LOOK_AT_DRIVES_SECONDS:
                looked_at = now
                if mounts != _mounts_in([*identities]) or self._places_differ(identities):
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

    def _places_differ(self, before: dict[str, tuple[int, int] | None]) -> bool:
        """Whether a folder came, went or was replaced, or one outside those watched was added."""
        return any(
            _identity(path) != before[path] if path in before else not _is_inside(path, [*before])
            for path in self.places()
        )

    def _notified(self, folders: Sequence[str]) -> Iterator[list[str]]:
        outermost = [path for path in folders if not _is_inside(path, folders)]
        try:
            for changes in _notifications(outermost, _TICK_MS, self.stop):
                paths = [
                    path
                    for change, path in changes
                    if not is_under(path, self.store.folder)
                    and not (change == watchfiles.Change.modified and os.path.isdir(path))
                ]
                # Only a watcher that starts tells of a folder that it cannot watch.
                if new_folders := [*filter(os.path.isdir, paths)]:
                    with suppress(FileNotFoundError):
                        next(_notifications(new_folders, 1))
                yield paths
        except (OSError, UnicodeError, WatchfilesRustInternalError) as error:
            raise _Unwatchable(error) from error

    def _polled(self, folders: Sequence[str]) -> Iterator[list[str]]:
        before, due = None, 0.0
        while not self.stop.wait(_TICK_MS / 1000):
            changed = []
            if time.monotonic() >= due:
                started = time.process_time()
                now = scan_folders(
                    folders,
                    exclusions=load_exclusions(self.store),
                    avoid=self.store.folder,
                    known=before.files if before else (),
                )
                changed, before = _differences(before or now, now), now
                pause = (time.process_time() - started) / _POLLING_SHARE
                due = time.monotonic() + max(pause, _SHORTEST_POLL_SECONDS)
            yield changed


def _must_poll() -> bool:
    """Whether watchfiles would poll, at its own high rate: if told to, or under WSL."""
    if told := os.environ.get("WATCHFILES_FORCE_POLLING"):
        return told.lower() not in ("false", "disable", "disabled")
    return "microsoft" in platform.release().lower()


def _notifications(
    folders: Sequence[str], tick_ms: int, stop: Event | None = None
) -> Iterator[set[tuple[watchfiles.Change, str]]]:
    return watchfiles.watch(
        *folders,
        watch_filter=None,
        debounce=2 * tick_ms,
        step=tick_ms,
        rust_timeout=tick_ms,
        yield_on_timeout=True,
        stop_event=stop,
        force_polling=False,
        poll_delay_ms=10_000,  # It still polls on a kernel without inotify.
        ignore_permission_denied=False,  # Or all folders after the first error go unwatched.
    )


def _differences(before: Scan, now: Scan) -> list[str]:
    pairs = (before.files, now.files), (before.sidecars, now.sidecars), (before.links, now.links)
    return [path for old, new in pairs for path, _ in old.items() ^ new.items()]


def _mounts_in(folders: Sequence[str]) -> set[str]:
    return {each for each in mount_points() if _is_inside(each, folders)}


def _is_inside(path: str, folders: Sequence[str]) -> bool:
    return any(is_under(path, each) for each in folders if each != path)


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino
