"""A cap on the memory that all decoding threads, or worker processes, hold together."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_UNIT_BYTES = 50_000_000  # Work smaller than this is not counted.


class MemoryBudget:
    """Lets work in while it fits. Work larger than the whole budget runs alone."""

    def __init__(self, primitives: Any = threading) -> None:
        """Make one for threads, or for processes if `primitives` is a multiprocessing context."""
        # Enough for an ordinary photo on each core, but for one huge image at a time.
        self._units = min(max(6, 2 * (os.cpu_count() or 1)), 12)
        self._free = primitives.Semaphore(self._units)
        self._turn = primitives.Lock()

    def adopt(self, other: "MemoryBudget") -> None:
        """Draw on another budget from now on."""
        vars(self).update(vars(other))

    @contextmanager
    def reserve(self, wanted_bytes: int) -> Iterator[None]:
        wanted, held = min(wanted_bytes // _UNIT_BYTES, self._units), 0
        try:
            if wanted:
                with self._turn:  # Two that each held a part would wait for each other forever.
                    while held < wanted:
                        held += self._free.acquire()
            yield
        finally:
            for _ in range(held):
                self._free.release()


DECODING = MemoryBudget()
