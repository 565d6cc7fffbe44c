"""Every failure is one line that names its cause and the fix."""


class CbirError(Exception):
    """Base of all errors that cbir-index raises."""


class UsageError(CbirError, ValueError):
    """An argument is out of range, or arguments contradict each other."""


class ImageError(CbirError):
    """An image cannot be read. `reason` says why, without the file's name.

    A `passing` fault is one of the drive or the machine, and not of the file.
    """

    def __init__(self, reason: str, name: str | None = None, *, passing: bool = False) -> None:
        super().__init__(f"cannot read {name}: {reason}" if name else reason)
        self.reason, self.passing = reason, passing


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
