"""Whoever does a run's batches: this machine's cores, or a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

from cbir_index.progress import Progress
from cbir_index.workers.pools import Pool, local_pool, map_batches

Item = TypeVar("Item")
Result = TypeVar("Result")


class Crew:
    def __init__(self, progress: Progress, cluster: Pool | None = None) -> None:
        self.progress, self._cluster = progress, cluster
        self.crashed: list[Any] = []  # the items that killed their worker in the last `map`

    def map(
        self, step: str, function: Callable[[Sequence[Item]], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        self.crashed = []
        if not items:
            return
        with ExitStack() as stack:
            pool = self._cluster or stack.enter_context(local_pool(len(items)))
            done = 0
            self.progress(step, done, len(items))
            for batch, result in map_batches(pool, function, items, crashed=self.crashed.append):
                yield result
                done += len(batch)
                self.progress(step, done, len(items))
