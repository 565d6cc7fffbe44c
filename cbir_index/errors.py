"""Every failure is one line that names its cause and the fix.

A message names an option as Python does, as in `min_similarity=` or `model="fast"`.
"""

import re

_KEYWORD = re.compile(r'`([a-z_]+)=(?:"([\w-]+)"|(False))?`|`search_many`')
_OTHER_FLAGS = {"in_folder": "--in", "not_text": "--not", "k": "-k", None: "--each"}


def with_flags(message: str) -> str:
    """A message as the command words it: `model="fast"` becomes --model fast."""

    def flag(found: re.Match[str]) -> str:
        name = _OTHER_FLAGS.get(found[1]) or "--" + found[1].replace("_", "-")
        if found[3]:
            return name.replace("--", "--no-")
        return f"{name} {found[2]}" if found[2] else name

    return _KEYWORD.sub(flag, message)


class CbirError(Exception):
    """Base of all errors that cbir-index raises."""


class UsageError(CbirError, ValueError):
    """An argument is out of range, or arguments contradict each other."""


class ImageError(CbirError):
    """An image cannot be read. `reason` says why, without the file's name.

    A `passing` fault is one of the drive or the machine, and not of the file. `needs_extra` is
    the file's kind, if only an extra that is not installed can read that.
    """

    def __init__(
        self, reason: str, name: str | None = None, *, passing: bool = False, needs_extra: str = ""
    ) -> None:
        super().__init__(f"cannot read {name}: {reason}" if name else reason)
        self.reason, self.passing, self.needs_extra = reason, passing, needs_extra


class ModelError(CbirError):
    """A pretrained model cannot be fetched or run."""


class NotFoundError(CbirError, LookupError):
    """A collection, search, image or label does not exist."""


class BusyError(CbirError):
    """Another program holds a part of the collection."""


class DamageError(CbirError):
    """A file of the collection is missing or altered."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem}; run `cbir check --repair`")
        self.problem = problem


class SqlError(CbirError):
    """The user's SQL was refused or failed."""


class StorageError(CbirError):
    """The collection's folder cannot be read or written, or is of a newer format."""


class ClusterError(CbirError):
    """A Dask scheduler cannot be reached, or its workers cannot do the work."""
