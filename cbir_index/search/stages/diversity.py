"""`diverse=True`: hits of which no two are alike, or without a query, images that cover a set."""

from collections.abc import Callable
from math import isqrt

import numpy as np

from cbir_index.arrays import Floats, Ints, Mask, unit_length
from cbir_index.limits import MAX_K
from cbir_index.search.dates import recorded_times
from cbir_index.search.k_means import centres_of, group
from cbir_index.search.scope import Ranking, Scope
from cbir_index.spaces.classic import CLASSIC
from cbir_index.spaces.learned import LEARNED
from cbir_index.store.index.neighbours import nearest_among
from cbir_index.store.index.snapshot import Snapshot

# The cosines from which two pictures take one place: at any time, and if they were taken within
# `_BURST` of each other. On COCO photos, in both spaces, 95% of the crops by a tenth lie above the
# first, and 99% of the pairs of different photos lie far below the second.
_ALIKE, _ALIKE_IN_A_BURST = 0.8, 0.5
_BURST = np.timedelta64(10, "s")
_BASELINE_SAMPLE, _HIGHEST_BASELINE = (
    64,
    0.9,
)  # The limit is for a collection of nothing but copies.
_DEEPER = 3  # times as many candidates, whenever too few differ
_COMPARED_AT_ONCE = 1024
_SAMPLE, _SAMPLE_A_PICK = 4000, 5  # Clustering more than these changes the cover little.
_MOST_GROUPS = 200  # k-means costs the square of their number, so more are found in two steps


def spread(scope: Scope, best: Callable[[int], Ranking]) -> Ranking:
    """The first k hits that are unlike every better one. `best` gives so many sorted hits."""
    count = scope.k
    while True:
        hits = best(count := min(_DEEPER * count, MAX_K))
        places = _unlike_earlier(scope.snapshot, hits.rows, scope.k)
        if len(places) >= scope.k or len(hits.rows) < count or count == MAX_K:
            return hits.take(places[: scope.k])


def cover(scope: Scope, _: Ranking) -> Ranking:
    """The most typical image of each of k groups. Its score is that group's share of all."""
    snapshot = scope.snapshot
    rows = np.flatnonzero(snapshot.live)
    rows = rows[scope.admits(rows)]
    space = _space(snapshot, rows)
    # In the order of their hashes, so that neither names nor the order of indexing matter.
    rows = rows[np.unique(snapshot.field("key")[rows], return_index=True)[1]]
    rows = rows[: max(_SAMPLE, _SAMPLE_A_PICK * scope.k)]
    if not len(rows):
        return Ranking()
    vectors = _vectors(snapshot, space, rows)
    groups = _groups(vectors, scope.k)
    order = np.argsort(-np.einsum("ij,ij->i", vectors, centres_of(vectors, groups)[groups]))
    typical = order[np.unique(groups[order], return_index=True)[1]]
    sizes = np.bincount(groups)
    # Where two groups meet in one burst, the pictures least like any pick make up the number.
    others = np.argsort(nearest_among(vectors[typical], vectors, 1)[0][:, 0], kind="stable")
    wanted = np.r_[typical[np.argsort(-sizes, kind="stable")], others[~np.isin(others, typical)]]
    picks = wanted[_unlike_earlier(snapshot, rows[wanted], scope.k)[: scope.k]]
    stands_for = nearest_among(vectors[picks], vectors, 1)[1][:, 0]
    return Ranking(rows[picks], np.bincount(stands_for, minlength=len(picks)) / len(rows))


def _groups(vectors: Floats, count: int) -> Ints:
    """A group for each vector, numbered from 0 without gaps. There are about `count`."""
    if count >= len(vectors):
        return np.arange(len(vectors))
    if count <= _MOST_GROUPS:
        return group(vectors, count)
    coarse, groups = group(vectors, isqrt(count)), np.full(len(vectors), -1)
    for own in (coarse == each for each in range(coarse.max() + 1)):
        share = min(count - 1, max(1, round(count * own.mean())))
        groups[own] = groups.max() + 1 + _groups(vectors[own], share)
    return groups


def _unlike_earlier(snapshot: Snapshot, rows: Ints, enough: int) -> Ints:
    """The places of the rows that repeat no earlier one that stays. It stops at `enough`."""
    space, kept = _space(snapshot, rows), np.empty(0, np.int64)
    vectors, keys = _vectors(snapshot, space, rows), snapshot.entries(rows)["key"]
    taken, baseline = recorded_times(snapshot, rows), _baseline(snapshot, space)
    anytime, in_a_burst = (baseline + (1 - baseline) * x for x in (_ALIKE, _ALIKE_IN_A_BURST))

    def alike(these: Ints, those: Ints) -> Mask:
        least = np.where(abs(taken[these, None] - taken[those]) <= _BURST, in_a_burst, anytime)
        return (vectors[these] @ vectors[those].T >= least) | (keys[these, None] == keys[those])

    for start in range(0, len(rows), _COMPARED_AT_ONCE):
        new = np.arange(start, min(start + _COMPARED_AT_ONCE, len(rows)))
        for earlier in range(0, len(kept), _COMPARED_AT_ONCE):
            new = new[~alike(new, kept[earlier : earlier + _COMPARED_AT_ONCE]).any(axis=1)]
        stays = np.zeros(len(new), bool)
        for place, repeats in enumerate(alike(new, new)):
            stays[place] = not (repeats & stays).any()
        if len(kept := np.r_[kept, new[stays]]) >= enough:
            break
    return kept


def _baseline(snapshot: Snapshot, space: str) -> float:
    """The cosine of unrelated pictures: 0, but far more in a collection too small to whiten."""
    rows = np.flatnonzero(snapshot.live)
    vectors = _vectors(snapshot, space, rows[:: 1 + len(rows) // _BASELINE_SAMPLE])
    return float(np.quantile(vectors @ vectors.T, 0.25).clip(0, _HIGHEST_BASELINE))


def _space(snapshot: Snapshot, rows: Ints) -> str:
    """The space that holds the most of these images. Of equals, the best comes first."""
    spaces = (snapshot.spaces[name] for name in (LEARNED, CLASSIC, *snapshot.spaces))
    usable = [each for each in spaces if each.sources and each.metric != "hamming"]
    return max(usable, key=lambda each: np.count_nonzero(snapshot.has(each.column, rows))).name


def _vectors(snapshot: Snapshot, space: str, rows: Ints) -> Floats:
    """Unit vectors. An image that the space lacks gets zeros, and so is like no other."""
    column = snapshot.spaces[space].column
    if not (held := snapshot.has(column, rows)).any():
        return np.zeros((len(rows), 1), np.float32)
    known = unit_length(snapshot.take(column, rows[held]).astype(np.float32))
    vectors = np.zeros((len(rows), known.shape[1]), np.float32)
    vectors[held] = known
    return vectors
