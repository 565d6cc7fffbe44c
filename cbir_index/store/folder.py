"""A collection's folder, whatever the format of what is in it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

from cbir_index.errors import NotFoundError, StorageError
from cbir_index.progress import Progress
from cbir_index.store import identities, layout
from cbir_index.store.files import storage_errors
from cbir_index.store.locks import locked
from cbir_index.store.state import log, settings
from cbir_index.store.state.database import Database

_WRITER_WAIT_SECONDS = 10


class CollectionFolder:
    """Finds, makes and locks the folder, and opens its two SQLite files with these scripts."""

    def __init__(
        self, folder: str, state: Sequence[str], cache: Sequence[str], progress: Progress
    ) -> None:
        self.folder, self.progress = folder, progress
        own = [log.SCHEMA, settings.SCHEMA, identities.SCHEMA]
        # The state and the cache, whatever has become of the manifest.
        self.databases = (
            Database(self.path(layout.STATE), [*own, *state]),
            Database(self.path(layout.CACHE), cache, disposable=True),
        )

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def exists(self) -> bool:
        return any(os.path.exists(self.path(x)) for x in (layout.MANIFEST, layout.STATE)) or (
            os.path.exists(self.path(layout.CATALOG)) and self.has_index()
        )

    def has_index(self) -> bool:
        """Whether there is a manifest, or files in `vectors` that have lost theirs."""
        vectors = self.path(layout.VECTORS)
        return os.path.exists(self.path(layout.MANIFEST)) or bool(
            os.path.isdir(vectors) and os.listdir(vectors)
        )

    def require(self) -> None:
        if not self.exists():
            raise NotFoundError(
                f"there is no collection at {self.folder}; make one with `cbir index FOLDER`, "
                "or name another with -c"
            )

    @contextmanager
    def new_folder(self) -> Iterator[None]:
        """Prepare a folder that only its owner can enter, and hold it."""
        from cbir_index.store.catalog.connection import require_writable_name

        require_writable_name(self.folder)
        with storage_errors(self.folder):
            os.makedirs(self.folder, 0o700, exist_ok=True)
            names = {name for name in os.listdir(self.folder) if not name.startswith(".")}
            if names and names.isdisjoint([layout.WRITER_LOCK, layout.STATE]):
                raise StorageError(
                    f"{self.folder} holds other files; name a new or empty folder as the collection"
                )
            with suppress(OSError):  # Some drives have no permissions.
                os.chmod(self.folder, 0o700)
            with self.writer_lock():
                os.makedirs(self.path(layout.VECTORS), 0o700, exist_ok=True)
                yield

    def writer_lock(self, wait: float | None = None) -> AbstractContextManager[None]:
        busy = f"another run is changing the index of {self.folder}; try again when it ends"
        wait = _WRITER_WAIT_SECONDS if wait is None else wait
        return locked(self.path(layout.WRITER_LOCK), wait=wait, busy=busy)

    def close_databases(self) -> None:
        for each in self.databases:
            each.close()
