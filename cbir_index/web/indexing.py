"""What the server does to the index by itself: indexing and watching folders, and adding models."""

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from cbir_index.collection import Collection
from cbir_index.errors import BusyError, CbirError
from cbir_index.media.source import PathLike, absolute
from cbir_index.reports import IndexReport
from cbir_index.text import printable
from cbir_index.web.jobs import Job, Jobs

INDEX, WORDS, WRITING = "index", "words", "writing"  # kinds of job

_RETRY_SECONDS = 1
_LOG = logging.getLogger(__name__)


class BackgroundIndexing:
    def __init__(self, collection: Collection, jobs: Jobs) -> None:
        self._collection, self._jobs = collection, jobs
        self._stop = threading.Event()
        self._watching = False
        self._folders: list[str] = []
        self.notices: list[str] = []  # of the latest run

    def follow(self, folders: Sequence[PathLike]) -> None:
        """Index the folders, and then each change in them, until `stop`."""

        def rest(report: IndexReport) -> None:
            self._watching = True
            self._jobs.progress(None, 0, 0)
            self._announce(report)

        def work() -> None:
            self._jobs.progress("Looking for pictures", 0, 0)
            try:
                self._collection.index(*folders, watch=self._stop, on_report=rest)
            except CbirError as error:
                _LOG.warning(printable(f"indexing stopped: {error}"))
                raise

        self._folders = [*map(absolute, folders)]
        self._jobs.start(INDEX, work)

    def watched(self) -> list[str]:
        """The folders whose changes this server applies."""
        job = self._jobs.latest(INDEX)
        return self._folders if job and not job.ended else []

    def add_words(self, size: str) -> Job:
        return self._add(WORDS, "Adding words", "Words come next", words=size)

    def add_writing(self) -> Job:
        return self._add(WRITING, "Reading the writing", "Reading comes next", ocr=True)

    def _add(self, kind: str, step: str, waiting: str, **choice: Any) -> Job:
        """Start a run of `index` with this choice, unless one is under way."""

        def work() -> None:
            self._jobs.progress(step, 0, 0)
            while not self._stop.is_set():
                with suppress(BusyError):  # Its turn comes when the run before it ends.
                    self._announce(self._collection.index(**choice))
                    break
                self._jobs.progress(f"{waiting}, when indexing has ended", 0, 0)
                self._stop.wait(_RETRY_SECONDS)

        job = self._jobs.latest(kind)
        return job if job and not job.ended else self._jobs.start(kind, work)

    def work(self) -> list[Job]:
        """The jobs that are at work now, or have failed."""
        latest = filter(None, map(self._jobs.latest, (INDEX, WORDS, WRITING)))
        return [job for job in latest if job.error or not self._is_idle(job)]

    def stop(self) -> None:
        self._stop.set()

    def _is_idle(self, job: Job) -> bool:
        # A watch never ends, and says nothing after a run that changed nothing.
        return job.ended or (job.kind == INDEX and self._watching and job.done == job.total)

    def _announce(self, report: IndexReport) -> None:
        self.notices = report.notices
        counts = {name: getattr(report, name) for name in ("added", "updated", "moved", "removed")}
        summary = ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
        for message in filter(None, [summary, *report.messages()]):
            _LOG.warning(printable(message))
