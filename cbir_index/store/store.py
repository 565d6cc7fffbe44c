"""A collection's folder: its index, journal and catalog, kept in step."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from cbir_index.errors import BusyError, CbirError, DamageError, NotFoundError, StorageError
from cbir_index.store import layout
from cbir_index.store.database import Database
from cbir_index.store.feedback import Feedback
from cbir_index.store.files import locked, storage_errors, version_of
from cbir_index.store.journal import Event, Journal
from cbir_index.store.lookup import write_lookup
from cbir_index.store.manifest import Manifest, read_manifest, write_manifest
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.tables import Tables

if TYPE_CHECKING:
    from cbir_index.store.catalog import Connection
    from cbir_index.store.writer import Writer

_LONG_JOURNAL_BYTES = 1 << 20
_FOLD_RETRY_SECONDS = 10
_WRITER_WAIT_SECONDS = 10


class Store:
    """Threads may share one. DuckDB is imported only by the methods that need the catalog."""

    def __init__(self, folder: str, tables: Sequence[Tables] = ()) -> None:
        self.folder = folder
        self.state = Database(self.path(layout.STATE), [each.state for each in tables])
        self.cache = Database(self.path(layout.CACHE), [each.cache for each in tables])
        self.journal = Journal(folder)
        self._feedback = Feedback(folder, self.journal)
        self._snapshot: Snapshot | None = None
        self._snapshot_version: object = None
        self._opening = threading.Lock()
        self._next_fold_at = 0.0

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def exists(self) -> bool:
        # The manifest is written last, and a catalog beside vectors means that it was lost.
        vectors = self.path(layout.VECTORS)
        return any(
            os.path.exists(self.path(each)) for each in (layout.MANIFEST, layout.JOURNAL)
        ) or (
            os.path.exists(self.path(layout.CATALOG))
            and os.path.isdir(vectors)
            and bool(os.listdir(vectors))
        )

    def require(self) -> None:
        if not self.exists():
            raise NotFoundError(
                f"there is no collection at {self.folder}; make one with `cbir index FOLDER`, "
                "or name another with -c"
            )

    def create(self) -> None:
        """Make an empty collection, unless there is one."""
        if self.exists():
            return
        from cbir_index.store import catalog

        catalog.require_writable_name(self.folder)
        with storage_errors(self.folder):
            os.makedirs(self.folder, exist_ok=True)
            names = [name for name in os.listdir(self.folder) if not name.startswith(".")]
            if names and layout.WRITER_LOCK not in names:
                raise StorageError(
                    f"{self.folder} holds other files; name a new or empty folder as the collection"
                )
            with self.writer_lock():
                if not self.exists():
                    os.makedirs(self.path(layout.VECTORS), exist_ok=True)
                    if not os.path.exists(self.path(layout.CATALOG)):  # It may hold examples.
                        catalog.create(self.folder)
                    write_manifest(self.folder, Manifest())

    def manifest(self) -> Manifest:
        self.require()
        with storage_errors(self.folder):
            return read_manifest(self.folder)

    def snapshot(self) -> Snapshot:
        """The latest whole state of the index."""
        with self._opening, storage_errors(self.folder):
            while True:
                version = version_of(self.path(layout.MANIFEST))
                try:
                    if self._snapshot and version == self._snapshot_version:
                        self._snapshot.verify()
                    else:
                        self._snapshot = Snapshot(self.folder, self.manifest(), self._snapshot)
                        self._snapshot_version = version
                    return self._snapshot
                except (DamageError, FileNotFoundError, RuntimeError):
                    # A writer may have replaced the files just now. FAISS raises RuntimeError.
                    self._snapshot = None
                    if version == version_of(self.path(layout.MANIFEST)):
                        raise

    def release(self) -> None:
        """Unmap the index. It is mapped again on demand."""
        with self._opening:
            self._snapshot = None

    @contextmanager
    def writer_lock(self) -> Iterator[None]:
        busy = f"another run is changing the index of {self.folder}; try again when it ends"
        with locked(self.path(layout.WRITER_LOCK), wait=_WRITER_WAIT_SECONDS, busy=busy):
            yield

    @contextmanager
    def writer(self) -> Iterator["Writer"]:
        """The right to change the index. Ends with a commit, unless the block fails."""
        from cbir_index.store.writer import Writer

        self.require()
        with storage_errors(self.folder), self.writer_lock():
            writer = Writer(self.folder, self.snapshot())
            self.release()  # Files that the writer replaces need not stay mapped.
            with writer:
                yield writer

    def feedback(self) -> Feedback:
        """All feedback up to the last acknowledged click."""
        with storage_errors(self.folder):
            return self._feedback.refresh()

    def record_search(self, event: Event) -> str:
        """Log a search and return its id."""
        with storage_errors(self.folder), self.journal.appending() as journal:
            search_id = journal.append(event)
        if (
            self._feedback.unfolded_bytes > _LONG_JOURNAL_BYTES
            and time.monotonic() > self._next_fold_at
        ):
            self._next_fold_at = time.monotonic() + _FOLD_RETRY_SECONDS
            with suppress(CbirError):  # The search is safe in the journal either way.
                self.fold(wait=False)
                self._next_fold_at = 0
        return str(search_id)

    def fold(self, *, wait: bool = True) -> None:
        """Bring the catalog, and the feedback lookup that derives from it, up to date."""
        from cbir_index.store import catalog, fold

        self.require()
        with catalog.writing(self.folder, wait=wait) as connection:
            generation, offset = fold.position(connection)
            if generation != self.manifest().generation:
                fold.fold_images(connection, self.snapshot())
            fold.fold_journal(connection, self.journal)
            if fold.position(connection)[1] != offset or self.feedback().unfolded_bytes:
                write_lookup(self.folder, fold.derive_lookup(connection))

    @contextmanager
    def reading(self, *, journal: bool = True) -> Iterator["Connection"]:
        """A read-only connection to the current catalog. `journal=False` lets the log lag."""
        from cbir_index.store import catalog, fold

        generation = self.manifest().generation
        with catalog.reading(self.folder) as connection:
            reached, offset = fold.position(connection)
            if reached >= generation and not (journal and any(self.journal.read(offset))):
                yield connection
                return
        self.fold()
        with catalog.reading(self.folder) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator["Connection"]:
        """One transaction on the catalog. Keep it brief: it blocks every other user."""
        from cbir_index.store import catalog

        self.manifest()
        with catalog.writing(self.folder) as connection:
            yield connection

    def fold_if_free(self) -> list[str]:
        """Fold unless another program holds the catalog; if one does, return a notice."""
        try:
            self.fold()
        except BusyError as error:
            return [f"SQL will catch up later, since {error}"]
        return []
