"""How paths relate to each other, and to what is on the disk."""

import os
from collections.abc import Callable, Iterator
from functools import cache

from cbir_index.system import WINDOWS
from cbir_index.text import composed


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def folder_of(path: str) -> str:
    """`os.path.dirname` for a normal, absolute path: several times faster where roots are plain."""
    return os.path.dirname(path) if WINDOWS else path.rpartition(os.sep)[0] or os.sep


def lineage(path: str) -> Iterator[str]:
    """The path and each folder above it, nearest first."""
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def is_deleted(path: str) -> bool:
    """Whether the file is known not to be there. A folder that cannot be read hides that."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def speller() -> Callable[[str], str]:
    """A function that gives an absolute path as its folders list it.

    A drive that ignores letter case or Unicode form answers to every spelling, and `realpath`
    keeps the one that it is given. The function lists each folder once.
    """

    @cache
    def listed(folder: str) -> dict[str, str]:
        try:
            names = os.listdir(folder)
        except OSError:
            return {}
        return {_folded(name): name for name in names} | {name: name for name in names}

    def spelled(path: str) -> str:
        if is_deleted(path):
            return path
        found, *below = reversed(list(lineage(path)))
        for name in map(os.path.basename, below):
            names = listed(found)
            found = os.path.join(found, names.get(name) or names.get(_folded(name), name))
        return found

    return spelled


def _folded(name: str) -> str:
    return os.sep + composed(name).casefold()  # The separator keeps it apart from real names.
