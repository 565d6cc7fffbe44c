"""What is known of judged searches, as arrays that can be searched in place."""

from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints
from cbir_index.store.entries import spread_ranges

# A member of a judged search is a marked hit, whose weight is 1 or -1, or else part of its query's
# profile, whose `image_id` is 0.
MEMBER = np.dtype([("search", "<i8"), ("key", "<i8"), ("image_id", "<i8"), ("weight", "<f8")])


class _Groups(NamedTuple):
    """Distinct values, and where the run of each starts and ends in a sorted column."""

    values: Ints
    bounds: Ints

    def ranges(self, wanted: Ints) -> tuple[Ints, Ints]:
        first = self.values.searchsorted(wanted)
        return self.bounds[first], self.bounds[self.values.searchsorted(wanted, "right")]


def _groups(ordered: Ints) -> _Groups:
    starts = np.flatnonzero(np.diff(ordered, prepend=-1))
    return _Groups(ordered[starts], np.append(starts, len(ordered)))


class Members(NamedTuple):
    """Members, found by search or by content. `index_members` makes one."""

    rows: Array  # by search
    searches: Ints  # distinct
    search_bounds: Ints
    by_key: Ints  # the order of `rows` by key, and then by search
    keys: Ints  # distinct
    key_bounds: Ints

    def of_searches(self, searches: Ints) -> Array:
        if not len(self.rows):
            return self.rows
        first, last = _Groups(self.searches, self.search_bounds).ranges(searches)
        return self.rows.take(spread_ranges(first, last)[1])

    def of_keys(self, keys: Ints, latest: int | None = None) -> Array:
        if not len(self.rows):
            return self.rows
        first, last = _Groups(self.keys, self.key_bounds).ranges(keys)
        first = first if latest is None else np.maximum(first, last - latest)
        return self.rows.take(self.by_key[spread_ranges(first, last)[1]])


def index_members(rows: Array) -> Members:
    """`rows` are in order of search."""
    keys = np.ascontiguousarray(rows["key"])
    by_key = np.argsort(keys, kind="stable")
    return Members(rows, *_groups(rows["search"]), by_key.astype(np.int32), *_groups(keys[by_key]))


def from_columns(columns: dict[str, Array], dtype: np.dtype[np.void] = MEMBER) -> Members:
    rows = np.zeros(len(columns["key"]), dtype)
    for name, values in columns.items():
        rows[name] = values
    return index_members(rows)


def selections(members: Array) -> Array:
    return members.compress((members["image_id"] > 0) & (members["weight"] > 0))


def selection_counts(members: Array, keys: Ints) -> Ints:
    """A of Eq. 6 for each key. Two copies that were selected in one search count once."""
    chosen = selections(members)
    chosen = chosen.take(np.lexsort((chosen["search"], chosen["key"])))
    counted, searches = chosen["key"], chosen["search"]
    counted = np.append(
        counted[:1], counted[1:][(counted[1:] != counted[:-1]) | (searches[1:] != searches[:-1])]
    )
    return counted.searchsorted(keys, "right") - counted.searchsorted(keys)
