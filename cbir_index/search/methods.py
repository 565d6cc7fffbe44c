"""The ranking methods by name."""

import numpy as np

from cbir_index.arrays import Floats
from cbir_index.errors import CbirError, UsageError
from cbir_index.extractors.description import model_column
from cbir_index.search.evidence import Profile
from cbir_index.search.paper import ShapeRule, by_color, by_paper, by_shape
from cbir_index.search.query import Query
from cbir_index.search.scope import Ranking, Scope
from cbir_index.search.similarity import by_similarity
from cbir_index.spaces.spaces import CLASSIC, LEARNED
from cbir_index.store.entries import content_key
from cbir_index.store.snapshot import Snapshot

FORMULA_METHODS = {"paper": by_paper, "color": by_color, "shape": by_shape}
METHODS = (*FORMULA_METHODS, CLASSIC, LEARNED)


def _has_learned_space(snapshot: Snapshot) -> bool:
    model, spaces = snapshot.manifest.model, snapshot.spaces
    return bool(model and spaces and spaces.model_column == model_column(model.fingerprint))


def available_methods(snapshot: Snapshot) -> list[str]:
    return [name for name in METHODS if name != LEARNED or _has_learned_space(snapshot)]


def check_method(method: str) -> None:
    if method not in METHODS:
        raise UsageError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")


def choose_method(snapshot: Snapshot, method: str | None) -> str:
    """Check a method, or pick the best that can rank every image."""
    if method is None:
        return (
            LEARNED
            if _has_learned_space(snapshot) and not snapshot.manifest.unembedded
            else CLASSIC
        )
    check_method(method)
    if method not in available_methods(snapshot) and not (
        snapshot.manifest.model and not snapshot.count
    ):
        raise CbirError("the method `learned` needs a model; run `cbir index FOLDER --model fast`")
    return method


def own_profile(query: Query) -> Profile:
    """The profile of a query whose neighbours are not known: its marks serve it alone."""
    return [(content_key(query.content_hash), 1.0)]


def by_scores(scope: Scope, scores: Floats) -> Ranking:
    """The best k by a score for each row, which is NaN for one that has none."""
    rows = np.flatnonzero(~np.isnan(scores))
    rows = rows[scope.admits(rows)]
    return Ranking(rows, scores[rows]).best_first(scope.snapshot).take(slice(scope.k))


def rank(scope: Scope, query: Query, method: str, rule: ShapeRule) -> tuple[Ranking, Profile]:
    """The best k rows, and the profile under which marks on them are kept."""
    if method in FORMULA_METHODS or not scope.snapshot.count:
        descriptions = [image.description for image in query.images]
        ranking = FORMULA_METHODS.get(method, by_color)(scope, descriptions, rule)
        return ranking, own_profile(query)
    return by_similarity(scope, query, method)
