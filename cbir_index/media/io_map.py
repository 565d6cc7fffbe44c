"""Many small calls to the file system, overlapped where each has to wait for a drive."""

import time
from collections.abc import Callable, Sequence
from itertools import compress
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADS = 32
_PATIENCE_SECONDS = 0.01
_WAITING_FOR_WORK = 4  # Other programs on the same cores seldom keep a thread out for longer.
_MOST_A_TURN = 64


def io_map(call: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Each item's result: one by one while they come from memory, and then on many threads."""
    results: list[Result] = []
    started, busy = time.perf_counter(), time.thread_time()
    while (done := len(results)) < len(items):
        worked = time.thread_time() - busy
        if time.perf_counter() - started > _PATIENCE_SECONDS + _WAITING_FOR_WORK * worked:
            return results + _on_threads(call, items[done:])
        results += map(call, items[done : done + min(1 + done // 2, _MOST_A_TURN)])
    return results


def io_filter(test: Callable[[Item], bool], items: Sequence[Item]) -> list[Item]:
    """As `filter`, for a test that asks the file system."""
    return [*compress(items, io_map(test, items))]


def _on_threads(call: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    from concurrent.futures import ThreadPoolExecutor

    size = min(1 + len(items) // _THREADS, _MOST_A_TURN)
    parts = (items[start : start + size] for start in range(0, len(items), size))
    with ThreadPoolExecutor(_THREADS) as threads:
        return [
            each for part in threads.map(lambda some: [*map(call, some)], parts) for each in part
        ]
