"""Ways for a drive to fail."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest


def not_on_windows(what):
    return pytest.mark.skipif(sys.platform == "win32", reason=f"this system has no {what}")


needs_links = not_on_windows("symbolic links without a privilege")


def in_namespace():
    """The start of a command that has mounts and limits of its own. Skips where none can."""
    words = ["unshare", "--map-root-user", "--mount"]
    probe = [*words, "mount", "-t", "tmpfs", "none", "/tmp"]
    if not shutil.which("unshare") or subprocess.run(probe).returncode:
        pytest.skip("this system has no namespaces for this user")
    return words


def invert_the_middle(path):
    """Keeps the size and, where another time would still tell, the modification time."""
    status, data = path.stat(), bytearray(path.read_bytes())
    middle = slice(len(data) // 4, 3 * len(data) // 4)
    data[middle] = bytes(each ^ 255 for each in data[middle])
    path.write_bytes(data)
    if sys.platform != "win32":
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


DAMAGE = {
    "missing": Path.unlink,
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "altered": invert_the_middle,
}


def flip_bit(path, place):
    data = bytearray(path.read_bytes())
    data[place] ^= 1
    path.write_bytes(data)


def contents(folder):
    return {each: each.read_bytes() for each in Path(folder).rglob("*") if each.is_file()}


@contextmanager
def disk_full_at(size):
    resource = pytest.importorskip("resource", reason="this system has no resource limits")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def read_only(folder):
    """Permissions do not bind root, so this answers for them, and checks that nothing changed."""
    before, access = contents(folder), os.access

    def may(path, mode):
        return access(path, mode) and not (mode & os.W_OK and str(path).startswith(str(folder)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "access", may)
        yield
    assert contents(folder) == before
