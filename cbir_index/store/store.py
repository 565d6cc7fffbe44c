"""A collection's folder: its index, its two SQLite files and its catalog."""

import json
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from cbir_index.errors import BusyError, DamageError, NotFoundError, StorageError
from cbir_index.progress import Progress, no_progress
from cbir_index.store import layout
from cbir_index.store.database import Database
from cbir_index.store.feedback import Feedback
from cbir_index.store.files import storage_errors, version_of
from cbir_index.store.locks import locked
from cbir_index.store.log import SCHEMA, Log, LoggedSearch
from cbir_index.store.manifest import Manifest, OlderFormatError, read_manifest, write_manifest
from cbir_index.store.snapshot import Additions, Snapshot
from cbir_index.store.tables import Tables

if TYPE_CHECKING:
    from cbir_index.store.catalog import Connection
    from cbir_index.store.mirror import Mirror
    from cbir_index.store.writer import Derive, Writer

_WRITER_WAIT_SECONDS = 10
_SETTINGS = "CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);"


class Store:
    """Threads may share one. DuckDB is imported only by the methods that need the catalog."""

    def __init__(
        self,
        folder: str,
        tables: Sequence[Tables] = (),
        additions: Additions = Additions(),  # noqa: B008
        progress: Progress = no_progress,
    ) -> None:
        self.folder, self.tables, self.additions, self.progress = (
            folder,
            tables,
            additions,
            progress,
        )
        state = [SCHEMA, _SETTINGS, *(each.state for each in tables)]
        self._state = Database(self.path(layout.STATE), state)
        cache = [each.cache for each in tables]
        self._cache = Database(self.path(layout.CACHE), cache, disposable=True)
        self._snapshot: Snapshot | None = None
        self._snapshot_version: object = None
        self._checked_version: object = ()
        self._opening = threading.RLock()

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    @property
    def state(self) -> Database:
        """What users made."""
        self._require_current()
        return self._state

    @property
    def cache(self) -> Database:
        """What only saves work."""
        self._require_current()
        return self._cache

    @property
    def databases(self) -> tuple[Database, Database]:
        """The state and the cache, whatever has become of the manifest."""
        return self._state, self._cache

    @property
    def log(self) -> Log:
        return Log(self.state)

    def feedback(self, before: LoggedSearch | None = None) -> Feedback:
        return Feedback(self.state, before)

    def setting(self, name: str, default: Any = None) -> Any:
        rows = self.state.rows("SELECT value FROM settings WHERE name = ?", [name])
        return json.loads(rows[0][0]) if rows else default

    def set_setting(self, name: str, value: Any) -> None:
        with self.state.writing("settings") as transaction:
            transaction.execute("REPLACE INTO settings VALUES (?, ?)", [name, json.dumps(value)])

    def revisions(self) -> dict[str, int]:
        """A number for each topic, `images` among them, that rises whenever it changes."""
        state, cache = self.state.revisions(), self.cache.revisions()
        both = {topic: state.get(topic, 0) + cache.get(topic, 0) for topic in state | cache}
        return both | {"images": self.manifest().generation}

    def exists(self) -> bool:
        # The manifest is written last, so files in `vectors` mean that it was lost.
        vectors = self.path(layout.VECTORS)
        return os.path.exists(self.path(layout.MANIFEST)) or (
            os.path.isdir(vectors)
            and any(os.path.exists(self.path(each)) for each in (layout.STATE, layout.CATALOG))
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
        with self.new_folder():
            if not self.exists():
                if not os.path.exists(self._state.path):  # It may hold examples.
                    self._state.create()
                write_manifest(self.folder, Manifest())

    @contextmanager
    def new_folder(self) -> Iterator[None]:
        """Prepare a folder that only its owner can enter, and hold it."""
        from cbir_index.store.catalog import require_writable_name

        require_writable_name(self.folder)
        with storage_errors(self.folder):
            os.makedirs(self.folder, 0o700, exist_ok=True)
            names = [name for name in os.listdir(self.folder) if not name.startswith(".")]
            if names and layout.WRITER_LOCK not in names:
                raise StorageError(
                    f"{self.folder} holds other files; name a new or empty folder as the collection"
                )
            with suppress(OSError):  # Some drives have no permissions.
                os.chmod(self.folder, 0o700)
            with self.writer_lock():
                os.makedirs(self.path(layout.VECTORS), 0o700, exist_ok=True)
                yield

    def manifest(self) -> Manifest:
        """A collection of an older format is upgraded first."""
        self.require()
        with storage_errors(self.folder):
            with suppress(OlderFormatError):
                manifest = read_manifest(self.folder)
                if not (manifest.obsolete and os.access(self.folder, os.W_OK)):
                    return manifest
            from cbir_index.store.migrations import upgrade

            upgrade(self)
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
                        manifest, earlier = self.manifest(), self._snapshot
                        self._snapshot = Snapshot(self.folder, manifest, self.additions, earlier)
                        self._snapshot_version = self._checked_version = version
                    return self._snapshot
                except (DamageError, FileNotFoundError, RuntimeError):
                    # A writer may have replaced the files just now. FAISS raises RuntimeError.
                    self._snapshot = None
                    if version == version_of(self.path(layout.MANIFEST)):
                        raise

    def release(self) -> None:
        """Close every file. They are opened again on demand."""
        with self._opening:
            self._snapshot = None
        self._state.close()
        self._cache.close()

    def writer_lock(self, wait: float | None = None) -> AbstractContextManager[None]:
        busy = f"another run is changing the index of {self.folder}; try again when it ends"
        return locked(self.path(layout.WRITER_LOCK), wait=wait or _WRITER_WAIT_SECONDS, busy=busy)

    @contextmanager
    def writer(self, derive: "Derive") -> Iterator["Writer"]:
        """The right to change the index. Ends with a commit, unless the block fails."""
        from cbir_index.store.writer import Writer

        self.manifest()
        with storage_errors(self.folder), self.writer_lock():
            writer = Writer(self.snapshot(), derive)
            self._snapshot = None  # Files that the writer replaces need not stay mapped.
            with writer:
                yield writer

    @property
    def mirror(self) -> "Mirror":
        from cbir_index.store.mirror import Mirror

        return Mirror(self)

    def reading(self, *, log: bool = True) -> AbstractContextManager["Connection"]:
        """A read-only connection to the current catalog. `log=False` lets the log lag."""
        return self.mirror.reading(log=log)

    def flush(self) -> list[str]:
        """Update the catalog's own file. If something holds it, return a notice."""
        self.manifest()
        try:
            self.mirror.update()
        except BusyError as error:
            return [f"{layout.CATALOG} will catch up later, since {error}"]
        return []

    def scrub(self) -> None:
        """Clear what has been deleted from the bytes of the databases."""
        self.state.scrub()
        self.cache.scrub()
        self.mirror.rebuild()

    def _require_current(self) -> None:
        if (version := version_of(self.path(layout.MANIFEST))) != self._checked_version:
            self.manifest()
            self._checked_version = version
