"""Keeping the full-text index in step with the collection. It lies in the cache."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Ints, Mask
from cbir_index.errors import BusyError, StorageError
from cbir_index.search.text import tables
from cbir_index.search.text.source import TextSource
from cbir_index.search.text.tables import LINE_BITS, SourceTables
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.state.database import Transaction, connect
from cbir_index.store.store import Store, Tables

_VERSION = 1  # of the folding, and of what the sources give
_ITEMS_AT_ONCE = 25_000  # in one transaction, so that no other writer waits long
_MANY_LINES, _ANSWERS_KEPT = 5000, 16  # so many take a millisecond to read
_WAIT_SECONDS = 0.25  # for another writer, after which a search does without writing


class _LongAnswers:
    """The latest lookups that found many lines. Marking and paging repeat a search."""

    def __init__(self) -> None:
        self._keys: dict[object, Ints] = {}

    def get(self, question: object, look_up: Callable[[], Ints]) -> Ints:
        if (known := self._keys.get(question)) is not None:
            return known
        if len(keys := look_up()) >= _MANY_LINES:
            self._keys = dict([*self._keys.items(), (question, keys)][-_ANSWERS_KEPT:])
        return keys


class Texts(NamedTuple):
    """One source's lines, as a search reads them."""

    source: TextSource
    saved: SourceTables | None
    remembered: Callable[[object, Callable[[], Ints]], Ints] = lambda _, look_up: look_up()
    # Where the file is behind and cannot be written: the newer lines, and by serial, whose.
    newer: SourceTables | None = None
    outdated: Mask = np.empty(0, bool)

    def lines_with(self, phrases: Sequence[str]) -> Ints:
        keys: Ints = np.empty(0, np.int64)
        if self.saved and phrases:
            keys = self.remembered(tuple(phrases), partial(self.saved.lines_with, phrases))
        if not self.newer:
            return keys
        current = ~self.outdated.take(keys >> LINE_BITS, mode="clip")
        return np.r_[keys[current], self.newer.lines_with(phrases)]

    def words_holding(self, part: str) -> list[str]:
        both = filter(None, (self.saved, self.newer))
        return [word for each in both for word in each.words_holding(part)]

    def place(self, key: int) -> tuple[list[float] | None, float | None]:
        is_newer = self.newer and self.outdated.take(key >> LINE_BITS, mode="clip")
        holder = self.newer if is_newer else self.saved
        return holder.place(key) if holder else (None, None)


def text_tables(sources: Sequence[TextSource]) -> Tables:
    """Has the store update the index with its catalog, and make it anew when it erases."""

    def refresh(store: Store, anew: bool) -> None:
        if anew:  # FTS5 keeps deleted text in its tables.
            with store.cache.writing() as transaction:
                tables.drop_all(transaction)
        TextIndex(store, sources).update()

    return Tables("text", refresh=refresh)


class TextIndex:
    """Updates and opens the index. Threads may share it."""

    def __init__(self, store: Store, sources: Sequence[TextSource]) -> None:
        self._store, self._sources = store, sources
        self._in_memory: dict[str, tuple[object, SourceTables, Mask]] = {}
        self._catching_up = threading.Lock()
        self._long_answers = _LongAnswers()
        self._attempted: dict[str, str] = {}

    def update(self) -> None:
        """Write what has changed. If the file is held or read-only, a later call does."""
        cache = self._store.cache
        with suppress(BusyError, StorageError), cache.connected() as connection:
            saved, now = tables.versions(connection), self._versions()
            for source in (x for x in self._sources if saved.get(x.name) != now[x.name]):
                done = False
                while not done:
                    with cache.writing(wait=_WAIT_SECONDS):
                        (own := SourceTables(connection, source.name)).create()
                        done = self._catch_up(source, own)

    @contextmanager
    def reading(self) -> Iterator[list[Texts]]:
        """Every source's lines, up to date."""
        now = self._versions()
        if now != self._attempted:  # Trying at every search would make each wait for a busy file.
            self.update()
            self._attempted = now
        with self._store.cache.connected() as connection, connection:
            connection.execute("BEGIN")
            saved = tables.versions(connection)
            yield [
                self._texts(connection, each, saved.get(each.name), now[each.name])
                for each in self._sources
            ]

    def _versions(self) -> dict[str, str]:
        manifest, revisions = self._store.snapshot().manifest, self._store.state.revisions()
        of_index = _VERSION, manifest.revision, manifest.ids_revision
        return {
            each.name: repr((*of_index, *map(revisions.get, each.topics))) for each in self._sources
        }

    def _texts(
        self, connection: Transaction, source: TextSource, saved: str | None, now: str
    ) -> Texts:
        on_disk = None if saved is None else SourceTables(connection, source.name)
        if saved == now:
            self._in_memory.pop(source.name, None)
            answers = self._long_answers
            return Texts(source, on_disk, lambda x, get: answers.get((source.name, now, x), get))
        stamps = on_disk.stamps() if on_disk else np.empty(0, np.int64)
        with self._catching_up:
            known, state = self._in_memory.get(source.name), (now, hash(stamps.tobytes()))
            if not known or known[0] != state:
                known = self._in_memory[source.name] = state, *self._changes(source, stamps)
        return Texts(source, on_disk, newer=known[1], outdated=known[2])

    def _changes(self, source: TextSource, stamps: Ints) -> tuple[SourceTables, Mask]:
        """Tables in memory with the lines that differ from those of these stamps, and whose."""
        with connect("text", "mode=memory") as connection:
            connection.execute("BEGIN")
            (own := SourceTables(connection, source.name)).create()
            own.set_stamps(stamps, "")
            while not self._catch_up(source, own):
                pass
        size = max(len(stamps), len(now := own.stamps())) + 1
        return own, _padded(stamps, size) != _padded(now, size)

    def _catch_up(self, source: TextSource, own: SourceTables) -> bool:
        """Replace the lines of some changed items, and say whether those were all."""
        # The version is read first, so that a change meanwhile is not missed.
        version, snapshot = self._versions()[source.name], self._store.snapshot()
        wanted, saved = _stamps_by_serial(snapshot, source.stamps, self._store), own.stamps()
        size = max(len(wanted), len(saved))
        wanted, saved = _padded(wanted, size), _padded(saved, size)
        changed = np.flatnonzero(wanted != saved)
        serials, done = changed[:_ITEMS_AT_ONCE], len(changed) <= _ITEMS_AT_ONCE
        own.delete(serials[saved[serials] != 0])
        if len(rows := snapshot.items.row_of_serial[serials[wanted[serials] != 0]]):
            lines = source.lines(self._store, snapshot, rows.astype(np.int64))
            own.insert(lines, snapshot.items.serials)
        saved[serials] = wanted[serials]
        own.set_stamps(saved, version if done else "")
        return done


def _stamps_by_serial(
    snapshot: Snapshot, stamps_of: Callable[[Store, Snapshot], Ints], store: Store
) -> Ints:
    """With the content mixed in, since a remade index gives its serials to other items."""
    by_serial, stamps = np.zeros(snapshot.items.serial_count, np.int64), stamps_of(store, snapshot)
    if len(rows := np.flatnonzero(snapshot.items.live & (stamps != 0))):
        mixed = (stamps[rows] ^ snapshot.field("key")[rows]) + (_VERSION << 40)
        by_serial[snapshot.items.serials[rows]] = mixed
    return by_serial


def _padded(stamps: Ints, size: int) -> Ints:
    return np.pad(stamps, (0, size - len(stamps)))
