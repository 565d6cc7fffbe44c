"""Running a batch function over files: on threads, on processes or on Dask, behind one `map`."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent import futures
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

from cbir_index.errors import CbirError
from cbir_index.media.budget import DECODING, MemoryBudget

Item = TypeVar("Item")
Result = TypeVar("Result")

PROCESSES_FROM = 300  # items; fewer would not repay starting the processes
_BATCH_SECONDS = 0.25  # long enough to hide the hand-over, short enough to lose little in a crash
_MAX_BATCH = 256
_SAFE_PATH, _ENVIRONMENT_LOCK = "PYTHONSAFEPATH", threading.Lock()
_WORKER_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"),
    # glibc would give each image's arrays back to the system, and fault them in again for the next.
    "MALLOC_MMAP_THRESHOLD_": "8000000",
    "MALLOC_TRIM_THRESHOLD_": "48000000",
}


class Pool:
    """Threads, on all cores. Subclasses bring other executors."""

    # What a future raises when its worker died.
    crash: type[BaseException] = futures.BrokenExecutor

    def __init__(self) -> None:
        self.workers = core_count()
        self._executor: Any = self._start()

    def submit(self, function: Callable[[Any], Result], items: Sequence[Any]) -> Future[Result]:
        return self._executor.submit(function, items)

    def wait(self, running: Collection[Future[Any]]) -> set[Future[Any]]:
        """Block until some of these have ended, and return those."""
        return futures.wait(running, return_when=futures.FIRST_COMPLETED).done

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    def _start(self) -> Any:
        return futures.ThreadPoolExecutor(self.workers)


@cache
def core_count() -> int:
    """Within the process's affinity and a container's quota."""
    import loky

    return loky.cpu_count()


def thread_map(
    function: Callable[[Item], Result], items: Sequence[Item], *, most: int | None = None
) -> Iterator[Result]:
    """Each item's result, in order, from a thread for each core, or from at `most` so many."""
    cores = core_count() if len(items) > 1 else 1  # Counting them takes 40 ms.
    with futures.ThreadPoolExecutor(min(cores, most or cores)) as threads:
        yield from threads.map(function, items)


def map_batches(
    pool: Pool,
    function: Callable[[Sequence[Item]], Result],
    items: Sequence[Item],
    *,
    crashed: Callable[[Item], None],
) -> Iterator[tuple[Sequence[Item], Result]]:
    """Each batch and its result, as they finish. An item that kills its worker goes to `crashed`.

    Only a few batches are under way at once, so memory stays bounded. Their size follows the speed.
    """
    running: dict[Future[Result], Sequence[Item]] = {}
    suspects: list[Sequence[Item]] = []
    position, size, pace, finished_at = 0, 1, 0.0, time.monotonic()
    while running or position < len(items):
        while position < len(items) and len(running) < 3 * pool.workers and not suspects:
            batch = items[
                position : position + min(size, 1 + (len(items) - position) // pool.workers // 2)
            ]
            running[pool.submit(function, batch)] = batch
            position += len(batch)
        ended = [(handle, running.pop(handle)) for handle in pool.wait(running)]
        for handle, batch in ended:
            try:
                yield batch, handle.result()
            except pool.crash:
                suspects.append(batch)
        now = time.monotonic()
        pace = (pace + (now - finished_at) / sum(len(batch) for _, batch in ended)) / 2
        size = max(1, min(2 * size, _MAX_BATCH, int(_BATCH_SECONDS / (pace * pool.workers + 1e-9))))
        finished_at = now
        while suspects and not running:
            yield from _isolate(pool, function, suspects.pop(), crashed)


def _isolate(
    pool: Pool,
    function: Callable[[Sequence[Item]], Result],
    batch: Sequence[Item],
    crashed: Callable[[Item], None],
) -> Iterator[tuple[Sequence[Item], Result]]:
    """A crash takes innocent work with it, so each item gets a try with nothing else running."""
    for single in (batch[place : place + 1] for place in range(len(batch))):
        [ended] = pool.wait([pool.submit(function, single)])
        try:
            yield single, ended.result()
        except pool.crash:
            _require_sound_workers(pool, function)
            crashed(single[0])


def _require_sound_workers(pool: Pool, function: Callable[[Sequence[Item]], Result]) -> None:
    """Workers that die with nothing to read are no file's fault."""
    [ended] = pool.wait([pool.submit(function, [])])
    if isinstance(ended.exception(), pool.crash):
        raise CbirError(
            f"worker processes cannot start ({str(ended.exception()).splitlines()[0]}); check the "
            "installation, and that memory is free"
        )


class _Processes(Pool):
    """Describing a small image is mostly short calls, so threads would queue for the interpreter.

    Unlike the standard library's, loky's workers do not run the caller's script again.
    """

    def submit(self, function: Callable[[Any], Result], items: Sequence[Any]) -> Future[Result]:
        try:
            with _without_interrupts(), _without_current_folder():
                return super().submit(function, items)
        except futures.BrokenExecutor:
            self.close()
            self._executor = self._start()
            return self.submit(function, items)

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)

    def _start(self) -> Any:
        import loky

        context = loky.backend.get_context()
        with _without_current_folder():
            self._budget = MemoryBudget(context)
            return loky.ProcessPoolExecutor(
                self.workers,
                context=context,
                initializer=_start_worker,
                initargs=(self._budget, os.getpid()),
                env=_WORKER_ENVIRONMENT,
            )


@contextmanager
def _without_interrupts() -> Iterator[None]:
    """Workers inherit the mask as they start, so Ctrl-C is only ever the parent's to handle."""
    if sys.platform == "win32":
        yield
    else:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextmanager
def _without_current_folder() -> Iterator[None]:
    """A new Python would import a `random.py` from there. loky's helpers take no `env`."""
    with _ENVIRONMENT_LOCK:
        before = os.environ.get(_SAFE_PATH)
        os.environ[_SAFE_PATH] = "1"
        try:
            yield
        finally:
            del os.environ[_SAFE_PATH]
            os.environ.update({} if before is None else {_SAFE_PATH: before})


def _start_worker(budget: MemoryBudget, parent: int) -> None:
    import psutil

    starter = os.getppid()  # It changes as the parent dies, except on Windows.

    def end_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and os.getppid() == starter:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    warnings.filterwarnings("ignore", module=r"PIL\.")  # of odd metadata, without the file's name
    DECODING.adopt(budget)


@contextmanager
def local_pool(items: int, processes_from: int | None = None) -> Iterator[Pool]:
    """All cores of this machine, in the way that suits so many items."""
    import multiprocessing

    # A worker of `multiprocessing.Pool` is a daemon, and may have no children.
    may_have_children = not multiprocessing.current_process().daemon
    many = items >= (processes_from or PROCESSES_FROM)
    pool = _Processes() if many and may_have_children else Pool()
    try:
        yield pool
    finally:
        pool.close()
