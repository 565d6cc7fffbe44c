"""Private, durable writes, and checksums."""

import errno
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO, NamedTuple

from cbir_index.errors import DamageError, StorageError
from cbir_index.system import WINDOWS, changed_ns, flush_to_drive, once_free


class Checksum(NamedTuple):
    """The name, size and CRC-32 that an immutable file was written with."""

    name: str
    size: int
    crc: int
    changed_ns: int


@contextmanager
def storage_errors(folder: str) -> Iterator[None]:
    """Report the system's errors in a collection's folder as ours."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "free some space and try again" if full else "check its drive and permissions"
        raise StorageError(
            f"cannot use the collection {folder}: {(error.strerror or str(error)).lower()}; {fix}"
        ) from error


def inherited_mode(path: str) -> int:
    """A new file is open to those who may use its folder, and to nobody else."""
    return os.stat(os.path.dirname(path)).st_mode & 0o666


def create_empty(path: str) -> None:
    """A file that exists is not opened, since closing it would drop this process's locks on it."""
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY | os.O_EXCL, inherited_mode(path)))


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A file that appears at `path` whole or not at all. The caller holds a lock for it."""
    draft = path + ".draft"
    try:
        with open(draft, "wb", opener=partial(os.open, mode=inherited_mode(path))) as file:
            yield file
            flush_to_drive(file)
        once_free(lambda: os.replace(draft, path))
    finally:
        remove(draft)


def remove(*paths: str) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            os.remove(path)


def checksum_of(path: str) -> Checksum:
    crc = 0
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
        status = os.fstat(file.fileno())
    return Checksum(os.path.basename(path), status.st_size, crc, changed_ns(status))


def write_checked(folder: str, kind: str, write: Callable[[BinaryIO], object]) -> Checksum:
    """A new immutable file. Its name is never used twice, so no reader mistakes it for another."""
    path = os.path.join(folder, f"{os.urandom(6).hex()}.{kind}")
    with replacing(path) as file:
        write(file)
    return checksum_of(path)


def set_aside(folder: str, name: str, *companions: str) -> str:
    """Keep a copy of a damaged file, and of those with these endings, under an unused name."""
    import shutil

    kept = os.path.join(folder, f"damaged-{os.urandom(4).hex()}-{name}")
    for ending in ("", *companions):
        with (
            suppress(FileNotFoundError),
            open(os.path.join(folder, name + ending), "rb") as source,
            replacing(kept + ending) as copy,
        ):
            shutil.copyfileobj(source, copy)
    return kept


def verify(folder: str, expected: Checksum, *, thorough: bool = False) -> Checksum:
    """Check a file against its checksum, and return that as it is now.

    No program can write to a file without moving its status-change time, so the contents are read
    only if that moved, or on request.
    """
    path = folder + os.sep + expected.name  # Each search checks every file, and `join` is slow.
    try:
        status = os.stat(path)
        if status.st_size != expected.size:
            raise DamageError(f"{path} has {status.st_size} bytes instead of {expected.size}")
        found = (
            checksum_of(path) if thorough or changed_ns(status) != expected.changed_ns else expected
        )
    except FileNotFoundError:
        raise DamageError(f"{path} is missing") from None
    if found.crc != expected.crc:
        raise DamageError(f"{path} has been altered")
    return found


def version_of(path: str) -> tuple[int, ...] | None:
    """A value that changes whenever the file does; None if there is no file."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ino, status.st_size, changed_ns(status)


@contextmanager
def utf8_path(folder: str, name: str) -> Iterator[str]:
    """A path to the file that DuckDB accepts: in UTF-8, and without a backslash."""
    if WINDOWS or (folder.encode(errors="ignore").decode() == folder and "\\" not in folder):
        yield os.path.join(folder, name)
        return
    import tempfile

    with tempfile.TemporaryDirectory(prefix="cbir-") as scratch:
        os.symlink(folder, os.path.join(scratch, "link"))
        yield os.path.join(scratch, "link", name)
