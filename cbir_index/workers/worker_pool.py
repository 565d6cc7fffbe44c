"""Whoever does a run's batches: this machine's cores, or a cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from cbir_index.progress import Progress
from cbir_index.store.files import create_empty, remove
from cbir_index.store.layout import READING_MARK
from cbir_index.workers.pools import PROCESSES_FROM, Pool, core_count, local_pool, map_batches

Item = TypeVar("Item")
Result = TypeVar("Result")

# Threads describe files almost as fast as two processes do, which have paid off by 800 files.
_BREAK_EVEN_FILES_TIMES_CORES = 1600


def processes_from() -> int:
    return max(PROCESSES_FROM, _BREAK_EVEN_FILES_TIMES_CORES // core_count())


class WorkerPool:
    """Maps a batch function over a collection's files, with progress and crash isolation."""

    def __init__(self, folder: str, progress: Progress, cluster: Pool | None = None) -> None:
        self.progress, self._cluster = progress, cluster
        self.crashed: list[Any] = []  # the items that killed their worker in the last `map`
        self._mark = os.path.join(folder, READING_MARK)
        self._wary = os.path.exists(self._mark)

    def map(
        self, step: str, function: Callable[[Sequence[Item]], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        self.crashed = []
        if not items:
            return
        with ExitStack() as stack:
            pool = self._cluster or stack.enter_context(self._local(len(items)))
            done = 0
            self.progress(step, done, len(items))
            for batch, result in map_batches(pool, function, items, crashed=self.crashed.append):
                yield result
                done += len(batch)
                self.progress(step, done, len(items))

    @contextmanager
    def _local(self, count: int) -> Iterator[Pool]:
        """A decoder's crash on a thread ends the run and leaves the mark, which warns the next."""
        writable = os.access(os.path.dirname(self._mark), os.W_OK)
        if writable:
            create_empty(self._mark)
        try:
            with local_pool(count, 1 if self._wary else processes_from()) as pool:
                yield pool
        finally:
            remove(*[self._mark] * writable)
