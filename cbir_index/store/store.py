"""A collection's files behind one object: its index, its two SQLite files and its catalog."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from cbir_index.errors import BusyError, DamageError, StorageError
from cbir_index.extractors.learned import ModelChoice
from cbir_index.progress import Progress, no_progress
from cbir_index.store import layout
from cbir_index.store.files import remove, storage_errors, version_of
from cbir_index.store.folder import CollectionFolder
from cbir_index.store.identities import IDS
from cbir_index.store.index.manifest import (
    Manifest,
    OlderFormatError,
    read_manifest,
    write_manifest,
)
from cbir_index.store.index.snapshot import Additions, Snapshot
from cbir_index.store.state import settings
from cbir_index.store.state.database import Database
from cbir_index.store.state.feedback import Feedback
from cbir_index.store.state.log import Log, LoggedSearch

if TYPE_CHECKING:
    from cbir_index.store.catalog.connection import Connection
    from cbir_index.store.catalog.mirror import Mirror
    from cbir_index.store.writer import Derive, Writer


class Purged(NamedTuple):
    """What `remove --purge` erases: these files and folders, and the images that were there."""

    paths: Sequence[str]
    image_ids: Sequence[int]
    hashes: list[str]  # of the contents that no other indexed file has


class Tables(NamedTuple):
    """Declares what a part of the package keeps. Its scripts say `IF NOT EXISTS`."""

    topic: str
    state: str = ""  # what users made, which must never be lost
    cache: str = ""  # what only saves work
    catalog: str = ""  # DuckDB tables and views, for users' SQL
    # Brings those up to date. It is called whenever a transaction has named the topic.
    mirror: "Callable[[Store, Connection], None] | None" = None
    # Hears of every `remove --purge`. The store then clears the deleted rows from the files' bytes.
    purge: "Callable[[Store, Purged], None] | None" = None
    # Whether its rows name one of some paths, which a purge then has reason to accept.
    names: "Callable[[Store, Sequence[str]], object] | None" = None
    # Finds what SQLite cannot: the rowids of altered rows in the state, by table.
    altered: Callable[[Database], dict[str, list[int]]] | None = None
    # Updates what it derives in the cache, at each flush. Before a scrub it is told to start anew.
    refresh: "Callable[[Store, bool], None] | None" = None


class Store(CollectionFolder):
    """Reads and writes one collection. Threads may share it, and only the catalog loads DuckDB."""

    def __init__(
        self,
        folder: str,
        tables: Sequence[Tables] = (),
        additions: Additions = Additions(),  # noqa: B008
        progress: Progress = no_progress,
    ) -> None:
        super().__init__(folder, [x.state for x in tables], [x.cache for x in tables], progress)
        self.tables, self.additions = tables, additions
        self._snapshot: Snapshot | None = None
        self._snapshot_version: object = None
        self._checked_version: object = ()
        self._opening = threading.RLock()

    @property
    def state(self) -> Database:
        """What users made."""
        self._require_current()
        return self.databases[0]

    @property
    def cache(self) -> Database:
        """What only saves work."""
        self._require_current()
        return self.databases[1]

    @property
    def log(self) -> Log:
        return Log(self.state)

    def feedback(self, before: LoggedSearch | None = None) -> Feedback:
        return Feedback(self.state, before)

    def setting(self, name: str, default: Any = None) -> Any:
        return settings.setting(self.state, name, default)

    def set_setting(self, name: str, value: Any) -> None:
        settings.set_setting(self.state, name, value)

    def revisions(self) -> dict[str, int]:
        """A number for each topic, `images` among them, that rises whenever it changes."""
        manifest = self.manifest()
        images = (self.manifest() if self._took_ids(manifest) else manifest).revision
        state, cache = self.state.revisions(), self.cache.revisions()
        both = {topic: state.get(topic, 0) + cache.get(topic, 0) for topic in state | cache}
        return both | {"images": images}

    def create(self) -> None:
        """Make an empty index, unless there is one. A state that is there stays."""
        if self.exists() and self.has_index():
            return
        with self.new_folder():
            if not self.has_index():
                self.databases[0].create()
                remove(self.path(layout.CATALOG), self.path(layout.CATALOG + ".wal"))
                write_manifest(self.folder, self.empty_manifest())

    def empty_manifest(self) -> Manifest:
        """One without images, but with the folders and models that the state remembers."""
        folders, models = settings.setting(self.databases[0], settings.CHOICES, [[], {}])
        return Manifest(folders=tuple(folders), models={x: ModelChoice(*models[x]) for x in models})

    def manifest(self) -> Manifest:
        """The latest manifest. A collection of an older format is upgraded first."""
        self.require()
        self.create()
        with storage_errors(self.folder):
            with suppress(OlderFormatError):
                manifest = read_manifest(self.folder)
                if not (manifest.obsolete and os.access(self.folder, os.W_OK)):
                    return manifest
            from cbir_index.store.migrations import upgrade

            upgrade(self)
            with suppress(StorageError):  # It is made again whenever it is needed.
                self.flush()
            return read_manifest(self.folder)

    def snapshot(self) -> Snapshot:
        """The latest whole state of the index, with the ids that the state gives its images."""
        snapshot = self._opened()
        return self._opened() if self._took_ids(snapshot.manifest) else snapshot

    def _took_ids(self, manifest: Manifest) -> bool:
        """Give the index new ids if its own are not from this state, which may be a backup."""
        if not manifest.tables or self.state.has_had(manifest.ids_revision):
            return False
        if not (manifest.ids_revision or os.access(self.folder, os.W_OK)):
            return False  # A migration has left the ids as they were.
        with self.writer():
            return True

    def _opened(self) -> Snapshot:
        with self._opening, storage_errors(self.folder):
            while True:
                version, snapshot = version_of(self.path(layout.MANIFEST)), self._snapshot
                try:
                    if snapshot and version == self._snapshot_version:
                        snapshot.verify()
                        return snapshot
                    snapshot = Snapshot(self.folder, self.manifest(), self.additions, snapshot)
                    self._snapshot = snapshot
                    self._snapshot_version = self._checked_version = version
                    return snapshot
                except (DamageError, FileNotFoundError):
                    self._snapshot = None  # A writer may have replaced the files just now.
                    if version == version_of(self.path(layout.MANIFEST)):
                        raise

    def release(self) -> None:
        """Close every file. They are opened again on demand."""
        with self._opening:
            self._snapshot = None
        self.close_databases()

    @contextmanager
    def writer(
        self, derive: "Derive | None" = None, wait: float | None = None
    ) -> Iterator["Writer"]:
        """The right to change the index. Ends with a commit, unless the block fails."""
        from cbir_index.store.writer import Writer

        self.manifest()
        with storage_errors(self.folder), self.writer_lock(wait):
            if (revisions := self.state.revisions()) and IDS not in revisions:
                from cbir_index.store.migrations.format_2 import list_mentioned_ids

                list_mentioned_ids(self.state)
            writer = Writer(self._opened(), self.state, derive)
            with self._opening:
                self._snapshot = None  # Files that the writer replaces need not stay mapped.
            with writer:
                yield writer

    @property
    def mirror(self) -> "Mirror":
        from cbir_index.store.catalog.mirror import Mirror

        updates = [(each.topic, partial(each.mirror, self)) for each in self.tables if each.mirror]
        schema = "".join(each.catalog for each in self.tables)
        return Mirror(self, schema, updates)

    def reading(self, *, log: bool = True) -> AbstractContextManager["Connection"]:
        """A read-only connection to the current catalog. `log=False` lets the log lag."""
        return self.mirror.reading(log=log)

    def flush(self) -> list[str]:
        """Update the catalog's own file. If something holds it, return a notice."""
        self.manifest()
        self.refresh()
        try:
            self.mirror.update()
        except BusyError as error:
            return [f"{layout.CATALOG} will catch up later, since {error}"]
        return []

    def refresh(self, *, anew: bool = False) -> None:
        """Update what is derived in the cache, so that a search need not."""
        for refresh in filter(None, (each.refresh for each in self.tables)):
            refresh(self, anew)

    def scrub(self) -> None:
        """Clear what has been deleted from the bytes of the databases."""
        self.refresh(anew=True)
        self.state.scrub()
        self.cache.scrub()
        self.mirror.rebuild()

    def _require_current(self) -> None:
        if (version := version_of(self.path(layout.MANIFEST))) != self._checked_version:
            self.manifest()
            self._checked_version = version
