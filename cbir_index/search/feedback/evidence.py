"""What earlier clicks say about this query. A hit that was merely not clicked says nothing.

Queries are compared by their profiles: their own content and that of their nearest images. Unlike
vectors, those keep their meaning when the spaces are fitted again or the model changes.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from cbir_index.arrays import Array, Floats, Ints, Mask, distinct, unit_length
from cbir_index.store.state.feedback import Feedback

Profile: TypeAlias = Sequence[tuple[int, float]]  # weighted content keys, the query's own first

_PROFILE_NEIGHBOURS = 8
_SHARPNESS = 4  # Marks on a query of likeness a count as a to this power.
_LOOKED_UP = 100  # candidates whose earlier searches are fetched
_LATEST_EACH = 8
_MOST_SEARCHES = 60
_PULL = 0.5


class Evidence(NamedTuple):
    """What some earlier searches found right, and what their marks say about this query."""

    searches: Ints  # numbered from 0
    keys: Ints  # in step with `searches`: what each selected, and its query
    marked_keys: Ints  # sorted
    verdicts: Floats  # for this query, from -1 for rejected to 1 for selected


class Examples(NamedTuple):
    """The query's vectors and the decisively marked images', with weights from -1 to 1."""

    vectors: Floats
    weights: Floats
    rows: Ints


def query_profile(query_key: int, nearest_keys: Ints) -> Profile:
    keys = nearest_keys[nearest_keys != query_key]
    keys = keys[: min(_PROFILE_NEIGHBOURS, len(keys) // 5)]
    weights = 1 / np.arange(2, len(keys) + 2)
    shares = (weights / weights.sum()).round(3).clip(max=0.999)
    return [(query_key, 1.0), *zip(keys.tolist(), shares.tolist(), strict=True)]


def found_right(members: Array) -> Mask:
    """Selected hits, and each search's own query. The rest of a profile weighs less than 1."""
    return members["weight"] == 1


def positions(keys: Ints, wanted: Ints) -> tuple[Mask, Ints]:
    """Which of `wanted` are among the distinct `keys`, and where those are."""
    order = np.argsort(keys)
    places = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
    found = keys[places] == wanted
    return found, places[found]


def gather(
    feedback: Feedback,
    profile: Profile,
    nearest_keys: Ints,
    query_similarity: Callable[[Ints, Floats], Floats] | None = None,
) -> Evidence | None:
    """The evidence from searches of this query, of like ones, and around its candidates.

    `query_similarity` says how far some searches' marks count, given their profiles' overlap.
    """
    own_keys, own_weights = (np.array(column) for column in zip(*profile, strict=True))
    chosen = distinct(
        feedback.searches_of(profile[0][0]),
        feedback.searches_around(
            nearest_keys[:_LOOKED_UP], latest=_LATEST_EACH, most=_MOST_SEARCHES
        ),
    )
    if not len(chosen):
        return None
    members = feedback.of_searches(chosen)
    searches, keys = np.searchsorted(chosen, members["search"]), members["key"].copy()
    weights, marked = members["weight"].copy(), members["image_id"] > 0

    shared, places = positions(own_keys, keys)
    overlap = np.minimum(weights[shared], own_weights[places]) * ~marked[shared]
    likeness = np.bincount(searches[shared], overlap, len(chosen)).clip(max=1)
    same = np.zeros(len(chosen), bool)
    same[searches[~marked & (weights == 1) & (keys == own_keys[0])]] = True

    marked_keys, owners = np.unique(keys[marked], return_inverse=True)
    signs, where = weights[marked], searches[marked]
    shares = query_similarity(chosen, likeness) if query_similarity else likeness**_SHARPNESS
    verdicts = np.bincount(owners, signs * shares[where]).clip(-0.9, 0.9)
    # On the very same query, the latest mark stands.
    decisive = np.flatnonzero(same[where])
    decisive = decisive[np.argsort(where[decisive], kind="stable")]
    verdicts[owners[decisive]] = signs[decisive]
    right = found_right(members)
    return Evidence(searches[right], keys[right], marked_keys, verdicts)


def drawn_together(evidence: Evidence, keys: Ints, vectors: Floats) -> Floats:
    """The vectors of distinct contents, each moved towards those that it was selected with."""
    found, places = positions(keys, evidence.keys)
    moved, columns = np.unique(places, return_inverse=True)
    membership = np.zeros((evidence.searches.max(initial=0) + 1, len(moved)), np.float32)
    membership[evidence.searches[found], columns] = 1
    pulls = membership.T @ unit_length(membership @ vectors[moved])
    vectors = vectors.copy()
    shares = _PULL / np.sqrt(membership.sum(axis=0))
    vectors[moved] = unit_length(vectors[moved] + shares[:, None] * pulls)
    return vectors


def verdicts_on(evidence: Evidence, keys: Ints) -> Floats:
    verdicts = np.zeros(len(keys), np.float32)
    found, places = positions(keys, evidence.marked_keys)
    verdicts[places] = evidence.verdicts[found]
    return verdicts
