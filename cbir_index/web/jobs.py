"""Long work in the background, so that no request has to wait for it."""

import logging
import secrets
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

from cbir_index.errors import CbirError, NotFoundError

_KEPT_JOBS = 16


@dataclass
class Job:
    job_id: str
    kind: str
    state: Literal["waiting", "running", "done", "failed"] = "waiting"
    step: str | None = None
    done: int = 0
    total: int = 0
    result: Any = None
    error: str | None = None
    notices: Sequence[str] = ()

    @property
    def ended(self) -> bool:
        return self.state in ("done", "failed")


class Jobs:
    """Runs the jobs of each kind in turn. Only the event loop's thread starts them."""

    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._latest: dict[str, tuple[Hashable, Job]] = {}  # by kind, beside its variant
        self._queues: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1))
        self._of_thread = threading.local()
        self._stopping = False

    def start(self, kind: str, work: Callable[[], Any], *, variant: Hashable = None) -> Job:
        """Queue work, unless a job of this kind and `variant` of options has yet to begin.

        That one will see every change so far, so it stands in for a new one.
        """
        known, job = self._latest.get(kind, (None, None))
        if job and job.state == "waiting" and known == variant:
            return job
        for old in [job for job in self._jobs.values() if job.ended][:-_KEPT_JOBS]:
            del self._jobs[old.job_id]
        job = Job(secrets.token_hex(8), kind)
        self._jobs[job.job_id], self._latest[kind] = job, (variant, job)
        self._queues[kind].submit(self._run, job, work)
        return job

    def get(self, job_id: str) -> Job:
        if job_id not in self._jobs:
            raise NotFoundError("the server no longer knows that job; start it again")
        return self._jobs[job_id]

    def progress(self, step: str | None, done: int, total: int) -> None:
        """The collection's progress callback, and the place where a job hears that it must stop."""
        if self._stopping:
            raise CbirError("the server is stopping; finished work is kept")
        # A waiting job shows how far the one before it is, whose work it builds on.
        own = getattr(self._of_thread, "job", None)
        for job in list(self._jobs.values()):
            if own and job.kind == own.kind and not job.ended:
                job.step, job.done, job.total = step, done, total

    def latest(self, kind: str) -> Job | None:
        return self._latest[kind][1] if kind in self._latest else None

    def stop(self) -> None:
        self._stopping = True
        for queue in self._queues.values():
            queue.shutdown(cancel_futures=True)

    def _run(self, job: Job, work: Callable[[], Any]) -> None:
        self._of_thread.job, job.state = job, "running"
        try:
            job.result = work()
            job.notices, job.state = getattr(job.result, "notices", ()), "done"
        except Exception as error:
            if not isinstance(error, CbirError):
                logging.getLogger(__name__).exception("The %s job failed", job.kind)
            job.error, job.state = str(error), "failed"
