"""Keeps BLAS on one thread while searches run.

Their matrices are small, and BLAS's threads spin while they wait. With other work on the machine,
that makes a search several times slower.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_changing = threading.Lock()
_users: list[None] = []
_limit = ExitStack()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(threading_layer="pthreads")


@contextmanager
def one_core() -> Iterator[None]:
    """The limit is the whole process's, so the last search to end is the one that lifts it."""
    with _changing:
        if not _users and os.environ.get("OPENBLAS_NUM_THREADS") != "1":
            _limit.enter_context(_blas().limit(limits=1))
        _users.append(None)
    try:
        yield
    finally:
        with _changing:
            _users.pop()
            if not _users:
                _limit.close()
