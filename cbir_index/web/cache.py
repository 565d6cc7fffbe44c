"""Bytes kept in memory, within a budget."""

import threading
from collections import OrderedDict


class ByteCache:
    """The values used longest ago make room for new ones. Threads may share one."""

    def __init__(self, budget: int) -> None:
        self._free = budget
        self._values: OrderedDict[str, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: str) -> bytes | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def put(self, key: str, value: bytes) -> None:
        with self._lock:
            self._free += len(self._values.pop(key, b"")) - len(value)
            self._values[key] = value
            while self._free < 0:
                self._free += len(self._values.popitem(last=False)[1])
