"""A Dask cluster as a pool. Its workers only read image files; the caller alone writes."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent import futures
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any

from cbir_index.advice import install_line
from cbir_index.errors import ClusterError
from cbir_index.store.index.manifest import FORMAT
from cbir_index.workers.pools import Pool, Result

try:
    import distributed
except ImportError as missing:
    raise ClusterError(f"`scheduler=` needs Dask; run {install_line('dask')}") from missing

_LOST = (futures.CancelledError, OSError)
_CONNECT_SECONDS = 5
_NO_WORKER_SECONDS = 30


def worker_view(paths: Sequence[str]) -> tuple[int, list[str]]:
    """What a worker is asked first: its format, and which of the paths it cannot see."""
    return FORMAT, [path for path in paths if not os.path.exists(path)]


class _Cluster(Pool):
    crash = distributed.KilledWorker

    def __init__(self, client: distributed.Client, address: str) -> None:
        self._client, self._address = client, address
        super().__init__()
        self._count_workers()

    def submit(self, function: Callable[[Any], Result], items: Sequence[Any]) -> Future[Result]:
        try:
            # Bound, since Dask would search a list argument for its own keys.
            return self._executor.submit(partial(function, items))
        except (OSError, distributed.client.ClosedClientError) as error:
            raise self._lost() from error

    def wait(self, running: Collection[Future[Any]]) -> set[Future[Any]]:
        while not (ended := futures.wait(running, 2, futures.FIRST_COMPLETED).done):
            self._count_workers()
        if any(each.cancelled() or isinstance(each.exception(), _LOST) for each in ended):
            raise self._lost()
        return ended

    def _start(self) -> Any:
        return self._client.get_executor(pure=False)

    def check_workers(self, paths: Sequence[str]) -> None:
        """Fail now, rather than list every file as unreadable."""
        try:
            views = self._client.run(worker_view, paths)
        except ImportError as error:
            raise ClusterError(f"a worker lacks cbir-index ({error}); install it there") from error
        for worker, (version, unseen) in views.items():
            if version != FORMAT:
                raise ClusterError(f"the worker {worker} runs another cbir-index; install this one")
            if unseen:
                raise ClusterError(
                    f"the worker {worker} cannot see {unseen[0]}; mount it there at the same path"
                )

    def _count_workers(self) -> None:
        if self._client.status != "running":
            raise self._lost()
        try:
            self._client.wait_for_workers(1, timeout=_NO_WORKER_SECONDS)
            self.workers = max(1, sum(self._client.nthreads().values()))
        except TimeoutError as error:
            raise ClusterError(
                f"the scheduler at {self._address} has no workers; start some with `dask worker`"
            ) from error
        except OSError as error:
            raise self._lost() from error

    def _lost(self) -> ClusterError:
        return ClusterError(
            f"lost the scheduler at {self._address}; finished work is kept, so index again to go on"
        )


@contextmanager
def cluster_pool(address: str, must_see: Sequence[str]) -> Iterator[Pool]:
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ClusterError(
            f"cannot reach a Dask scheduler at {address} ({str(error).splitlines()[0]}); "
            "check the address, and that `dask scheduler` is running"
        ) from error
    with client:
        cluster = _Cluster(client, address)
        cluster.check_workers(must_see)
        yield cluster
