"""All feedback as search needs it: the last fold's lookup file, plus the journal since."""

import os
import threading
from collections import Counter

import numpy as np

from cbir_index.arrays import Array, Floats, Ints
from cbir_index.errors import DamageError
from cbir_index.formulas.retrieval import selection_rate
from cbir_index.store.entries import content_key, spread_ranges
from cbir_index.store.files import version_of
from cbir_index.store.journal import SEARCH, Event, Journal
from cbir_index.store.layout import FEEDBACK
from cbir_index.store.lookup import Lookup, read_lookup
from cbir_index.store.members import MEMBER, Members, index_members, selection_counts


class Feedback:
    """Threads share one. `refresh` makes it current, at the cost of two `stat` calls if it was."""

    def __init__(self, folder: str, journal: Journal) -> None:
        self._folder, self._journal = folder, journal
        self._lock = threading.RLock()
        self._version: object = ()
        self._offset = 0

    def refresh(self) -> "Feedback":
        with self._lock:
            if (version := version_of(os.path.join(self._folder, FEEDBACK))) != self._version:
                self._restart(read_lookup(self._folder))
                self._version = version
            if self._journal.size() < self._offset:
                self._version = ()
                raise DamageError(f"{self._journal.path} is missing or cut short")
            for _, self._offset, event in self._journal.read(self._offset):  # noqa: B020
                if event and event["type"] == SEARCH:
                    self._retrieved.update(set(event["hashes"]))
                elif event:
                    self._apply_marks(event)
        return self

    @property
    def unfolded_bytes(self) -> int:
        return self._offset - self._lookup.journal_offset

    def marks(self, search_id: str) -> dict[int, bool]:
        """Whether each marked hit of a search is relevant, by image id."""
        members = self.of_searches(np.array([int(search_id)])).tolist()
        return {image_id: weight > 0 for _, _, image_id, weight in members if image_id}

    def judged_searches(self) -> Ints:
        """The searches that have a mark, oldest first."""
        with self._lock:
            self._recent_members()
            return self._judged

    def of_searches(self, searches: Ints) -> Array:
        """All members of these searches."""
        with self._lock:
            recent = self._recent_members()
            return self._current(self._folded.of_searches(searches), recent.of_searches(searches))

    def of_keys(self, keys: Ints, latest: int | None = None) -> Array:
        """The members that are one of these contents; with `latest`, about that many for each."""
        with self._lock:
            recent = self._recent_members()
            return self._current(self._folded.of_keys(keys, latest), recent.of_keys(keys, latest))

    def selection_rates(self, entries: Array) -> Floats:
        """Eq. 6 for some entries."""
        keys = entries["key"]
        with self._lock:
            lookup, members = self._lookup, self.of_keys(np.unique(keys))
            retrieved = np.array([self._retrieved[each.decode()] for each in entries["hash"]], int)
        owners, places = spread_ranges(*np.searchsorted(lookup.retrieved_keys, [keys, keys + 1]))
        retrieved[owners] += lookup.retrieved_counts[places]
        return selection_rate(selection_counts(members, keys), retrieved)

    def _restart(self, lookup: Lookup) -> None:
        self._lookup, self._offset = lookup, lookup.journal_offset
        self._folded = lookup.members
        self._retrieved: Counter[str] = Counter()
        # Searches marked since the fold, each with all its members. They hide the folded ones.
        self._changed: dict[int, list[tuple[int, int, int, float]]] = {}
        self._recent: Members | None = None

    def _apply_marks(self, event: Event) -> None:
        search = int(event["search_id"])
        hits = dict(zip(event["ids"], event["hashes"], strict=True))
        before = self._changed.get(search)
        if before is None:
            known = search < self._lookup.journal_offset
            before = self._folded.of_searches(np.array([search])).tolist() if known else []
        members = [each for each in before if each[2] and each[2] not in hits]
        if event["relevant"] is not None:
            weight = 1.0 if event["relevant"] else -1.0
            members += [(search, content_key(hits[each]), each, weight) for each in hits]
        profile = [(search, key, 0, weight) for key, weight in event["profile"]]
        self._changed[search] = members + profile if members else []
        self._recent = None

    def _recent_members(self) -> Members:
        if self._recent is None:
            searches = sorted(self._changed)
            members = np.array([row for each in searches for row in self._changed[each]], MEMBER)
            self._recent = index_members(members)
            self._hidden = [each for each in searches if each < self._lookup.journal_offset]
            folded = self._folded.searches
            folded = folded[~np.isin(folded, self._hidden)] if self._hidden else folded
            self._judged = np.sort(np.concatenate([folded, self._recent.searches]), kind="stable")
        return self._recent

    def _current(self, folded: Array, recent: Array) -> Array:
        if self._hidden:
            folded = folded[~np.isin(folded["search"], self._hidden)]
        return np.concatenate([folded, recent]) if len(recent) else folded
