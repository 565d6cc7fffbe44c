"""Short work on every core."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from cbir_index.progress import Progress
from cbir_index.workers.pools import core_count

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(
    function: Callable[[Item], Result], items: Sequence[Item], step: str, progress: Progress
) -> Iterator[Result]:
    """The results in order, from a thread on each core."""
    threads = ThreadPoolExecutor(core_count() if len(items) > 1 else 1)  # Counting takes 40 ms.
    try:
        for done, result in enumerate(threads.map(function, items), start=1):
            progress(step, done, len(items))
            yield result
    finally:
        threads.shutdown(cancel_futures=True)
