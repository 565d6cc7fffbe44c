"""glibc's allocator, set for a process that searches on threads for days."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h


def tune_allocator() -> None:
    """Set the allocator of the whole process, which only the `serve` command may do."""
    if platform.libc_ver()[0] != "glibc":
        return
    mallopt = ctypes.CDLL(None).mallopt
    # With a heap for each thread, memory creeps up as DuckDB's short-lived threads visit them all.
    mallopt(_M_ARENA_MAX, 1)
    # By default a search's arrays go back to the system, and the next search spends a third of its
    # time on faulting them in again.
    mallopt(_M_MMAP_THRESHOLD, 4_000_000)
    mallopt(_M_TRIM_THRESHOLD, 8_000_000)
