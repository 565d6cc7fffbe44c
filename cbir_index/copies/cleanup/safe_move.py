"""Moving one file so that, wherever a kill comes, it is whole in at least one place."""

import errno
import os
import shutil
import tempfile
from contextlib import suppress

from cbir_index.media.source import content_hash
from cbir_index.system import flush_to_drive, sync_folder
from cbir_index.text import folded


def move(source: str, target: str) -> None:
    """Never overwrites. If it fails, the file is where it was."""
    folder = os.path.dirname(target)
    os.makedirs(folder, exist_ok=True)
    try:
        _rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        draft = os.path.join(folder, f".cbir-{os.urandom(8).hex()}")
        try:
            _copy(source, draft)
            _rename(draft, target)
        finally:
            with suppress(FileNotFoundError):
                os.remove(draft)
        _give_up(source, target)


def _rename(source: str, target: str) -> None:
    """`os.rename` would replace a file that appears at `target` just now, and a link does not."""
    try:
        os.link(source, target)
    except OSError as error:
        if error.errno in (errno.EEXIST, errno.EXDEV):
            raise
        # A memory card has no hard links.
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target) from None
        os.rename(source, target)
        sync_folder(os.path.dirname(target))
    else:
        _give_up(source, target)


def _give_up(source: str, target: str) -> None:
    """Remove the old name, once the new one would survive a power cut."""
    try:
        sync_folder(os.path.dirname(target))
        os.remove(source)
    except OSError:
        if os.path.lexists(source):
            os.remove(target)
            raise


def _copy(source: str, target: str) -> None:
    with open(source, "rb") as old, open(target, "xb") as new:
        shutil.copyfileobj(old, new)
        flush_to_drive(new)
    with suppress(PermissionError):  # Some drives have no permissions to set.
        shutil.copystat(source, target)
    if content_hash(source) != content_hash(target):
        raise OSError(errno.EIO, "the copy on the other drive came out different")


def is_same_place(path: str, other: str) -> bool:
    """Whether two paths are one name in one folder, by trying, since a drive's numbers can lie."""
    (folder, name), (other_folder, other_name) = os.path.split(path), os.path.split(other)
    if folded(name) != folded(other_name):
        return False
    with tempfile.NamedTemporaryFile(dir=folder, prefix=".cbir-") as probe:
        if not os.path.lexists(os.path.join(other_folder, os.path.basename(probe.name))):
            return False
    return name == other_name or not {name, other_name} <= set(os.listdir(folder))
