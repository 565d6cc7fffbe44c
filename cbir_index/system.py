"""Where Linux, macOS and Windows differ about files."""

import os
import stat
import sys
import time
from collections.abc import Callable
from typing import IO, Any, TypeVar

Result = TypeVar("Result")

WINDOWS = sys.platform == "win32"
_SHARING_TRIES = 200


def changed_ns(status: os.stat_result) -> int:
    """A time that moves with every write or copy. On Windows, `st_ctime` is that of creation."""
    return max(status.st_mtime_ns, status.st_ctime_ns) if WINDOWS else status.st_ctime_ns


def is_link(folder: os.DirEntry[str]) -> bool:
    """Windows also has junctions, which Python does not count as symbolic links."""
    if sys.platform == "win32":
        tag = folder.stat(follow_symlinks=False).st_reparse_tag
        return tag in (stat.IO_REPARSE_TAG_SYMLINK, stat.IO_REPARSE_TAG_MOUNT_POINT)
    return folder.is_symlink()


def flush_to_drive(file: IO[Any]) -> None:
    file.flush()
    if sys.platform == "darwin":
        import fcntl
        from contextlib import suppress

        with suppress(OSError):  # `fsync` stops at the drive's cache. Shares know only that.
            fcntl.fcntl(file, fcntl.F_FULLFSYNC)
    os.fsync(file.fileno())


def allow_open_files(count: int) -> None:
    """Raise the limit on open files if need be. Each mapping holds one, and macOS starts at 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < (wanted := 4 * count):  # Older snapshots may still be in use.
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard)
            )


def sync_folder(folder: str) -> None:
    """Make the folder's new names survive a power cut. NTFS does so by itself."""
    if not WINDOWS:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def once_free(action: Callable[[], Result]) -> Result:
    """Windows refuses to replace a file that is being read, and to read one being replaced."""
    for _ in range(_SHARING_TRIES if WINDOWS else 0):
        try:
            return action()
        except PermissionError:
            time.sleep(0.01)
    return action()
