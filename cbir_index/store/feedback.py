"""All feedback as search needs it: the last fold's lookup file, plus the journal since."""

import io
import os
import threading
import zlib
from collections import Counter
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Floats, Ints
from cbir_index.errors import DamageError
from cbir_index.formulas.retrieval import selection_rate
from cbir_index.store.entries import content_key, spread_ranges
from cbir_index.store.files import replacing, version_of
from cbir_index.store.journal import SEARCH, Event, Journal
from cbir_index.store.layout import FEEDBACK

# A member of a judged search is a marked hit, whose weight is 1 or -1, or else part of its query's
# profile, whose `image_id` is 0.
MEMBER = np.dtype([("search", "<i8"), ("key", "<i8"), ("image_id", "<i8"), ("weight", "<f8")])


class Lookup(NamedTuple):
    journal_offset: int
    retrieved_keys: Ints  # sorted
    retrieved_counts: Ints
    members: Array  # by search
    by_key: Ints  # the order of `members` by key, and then by search


def write_lookup(folder: str, lookup: Lookup) -> None:
    body = io.BytesIO()
    for value in lookup:
        np.save(body, value)
    with replacing(os.path.join(folder, FEEDBACK)) as file:
        file.write(zlib.crc32(body.getbuffer()).to_bytes(4) + body.getbuffer())


def read_lookup(folder: str) -> Lookup:
    """Without the file, all feedback is still in the journal."""
    path = os.path.join(folder, FEEDBACK)
    if not os.path.exists(path):
        nothing = np.empty(0, np.int64)
        return Lookup(0, nothing, nothing, np.empty(0, MEMBER), nothing)
    with open(path, "rb") as file:
        checksum, contents = file.read(4), file.read()
    if not contents or checksum != zlib.crc32(contents).to_bytes(4):
        raise DamageError(f"{path} is cut short or altered")
    body = io.BytesIO(contents)
    return Lookup(int(np.load(body)), *(np.load(body) for _ in Lookup._fields[1:]))


def selections(members: Array) -> Array:
    return members[(members["image_id"] > 0) & (members["weight"] > 0)]


def selection_counts(members: Array, keys: Ints) -> Ints:
    """A of Eq. 6 for each key. Two copies that were selected in one search count once."""
    chosen = selections(members)
    searches = Counter(
        key for _, key in set(zip(chosen["search"].tolist(), chosen["key"].tolist(), strict=True))
    )
    return np.array([searches[key] for key in keys.tolist()], int)


class Members:
    """Members of judged searches, found by search or by content."""

    def __init__(self, members: Array, by_key: Ints) -> None:
        self._members, self._by_key = members, by_key
        self._searches = np.ascontiguousarray(members["search"])
        self._keys = members["key"][by_key]
        self.searches = self._searches[np.diff(self._searches, prepend=0) > 0]

    def of_searches(self, searches: Ints) -> Array:
        first, last = (np.searchsorted(self._searches, each) for each in (searches, searches + 1))
        return self._members.take(spread_ranges(first, last)[1])

    def of_keys(self, keys: Ints, latest: int | None) -> Array:
        first, last = (np.searchsorted(self._keys, each) for each in (keys, keys + 1))
        first = first if latest is None else np.maximum(first, last - latest)
        return self._members.take(self._by_key[spread_ranges(first, last)[1]])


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
        self._folded = Members(lookup.members, lookup.by_key)
        self._retrieved: Counter[str] = Counter()
        # Searches marked since the fold, each with all its members. They hide the folded ones.
        self._changed: dict[int, list[tuple[int, int, int, float]]] = {}
        self._recent: Members | None = None

    def _apply_marks(self, event: Event) -> None:
        search = int(event["search_id"])
        hits = dict(zip(event["ids"], event["hashes"], strict=True))
        before = self._changed.get(search)
        if before is None:
            known = len(self._lookup.members) and search < self._lookup.journal_offset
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
            self._recent = Members(members, np.argsort(members["key"], kind="stable"))
            self._hidden = [each for each in searches if each < self._lookup.journal_offset]
            folded = self._folded.searches
            folded = folded[~np.isin(folded, self._hidden)] if self._hidden else folded
            self._judged = np.sort(np.concatenate([folded, self._recent.searches]), kind="stable")
        return self._recent

    def _current(self, folded: Array, recent: Array) -> Array:
        if self._hidden:
            folded = folded[~np.isin(folded["search"], self._hidden)]
        return np.concatenate([folded, recent]) if len(recent) else folded
