"""The methods `classic` and `learned`: nearest vectors, feedback, then graph re-ranking."""

from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Ints, unit_length
from cbir_index.errors import NotFoundError
from cbir_index.ranking import graph
from cbir_index.ranking.evidence import (
    Evidence,
    Profile,
    chosen_together,
    gather,
    query_profile,
    verdicts_on,
)
from cbir_index.ranking.query import Query
from cbir_index.ranking.scope import Ranking, Scope
from cbir_index.store.entries import content_key

_GRAPH_NODES = 400  # fixed, so that a short list of hits is the start of a longer one
_SEEDS = 6
_DECISIVE = 0.5  # a verdict this strong makes its image an example
_MOST_EXAMPLES = 200
_CLICK_LINK = 0.7
_COPY_BONUS = 20
P = dict(
    near=3,
    b=0.12,
    ridge=1.0,
    gam=2,
    lam=0.5,
    nw=0.5,
    ro=0.3,
    bonus=1.0,
    link=0.7,
    ps=1.0,
    n=400,
    ls=0,
)


class _Pool(NamedTuple):
    """Distinct contents, the most similar first, and all candidate rows that hold them."""

    keys: Ints
    vectors: Floats
    similarity: Floats
    rows: Ints
    content_of_row: Ints


class _Examples(NamedTuple):
    """The query's images and the decisively marked ones, with weights from -1 to 1."""

    vectors: Floats
    weights: Floats
    rows: Ints


def by_similarity(scope: Scope, query: Query, space: str) -> tuple[Ranking, Profile]:
    targets = _project(scope, query, space)
    query_key, wanted = content_key(query.content_hash), max(_GRAPH_NODES, scope.k)
    copies = scope.snapshot.find(query.keys)[1]
    found = [scope.candidates(space, target, wanted + 20)[0] for target in targets]
    pool = _pool(scope, space, np.concatenate([*found, copies]), targets)
    profile = query_profile(query_key, pool.keys[:_GRAPH_NODES])
    if not len(pool.rows):
        return Ranking(pool.rows, np.empty(0)), profile

    evidence = scope.feedback and gather(scope.feedback, profile, pool.keys)
    examples = _examples(scope, space, targets, evidence)
    if len(examples.weights) > 1:
        centre = _centre(examples)
        more = scope.candidates(space, centre, wanted)[0]
        aims = centre[None] if len(examples.rows) else np.vstack([targets, centre])
        pool = _pool(scope, space, np.concatenate([pool.rows, more, examples.rows]), aims)

    scores = _closeness(pool.similarity)
    scores[:_GRAPH_NODES] += _through_graph(pool, targets, query_key, evidence)
    pinned = np.isin(pool.keys, query.keys) * _COPY_BONUS
    if evidence:
        verdicts = verdicts_on(evidence, pool.keys)
        scores += P["bonus"] * verdicts + np.where(abs(verdicts) == 1, 5 * verdicts, 0)
        pinned[verdicts == -1] = 0
    if len(examples.rows):
        scores += P["ridge"] * _resemblance(examples, pool.vectors)
    ranking = Ranking(pool.rows, (scores + pinned)[pool.content_of_row])
    return ranking.best_first(scope.snapshot).take(slice(scope.k)), profile


def _project(scope: Scope, query: Query, space: str) -> Floats:
    assert scope.snapshot.spaces
    projections = [scope.snapshot.spaces.project(image.description) for image in query.images]
    if not all(space in each for each in projections):
        raise NotFoundError("the collection's model has not seen this query; search with it again")
    return np.stack([each[space] for each in projections])


def _pool(scope: Scope, space: str, rows: Ints, aims: Floats) -> _Pool:
    rows = np.unique(rows)
    rows = rows[scope.admits(rows)]
    if scope.exhaustive:  # Every row is scored, and the best go on as they would from FAISS.
        exact = scope.measure(space, rows, lambda vectors: (vectors @ aims.T).max(axis=1))
        rows = rows[np.argsort(-exact, kind="stable")[: 2 * max(_GRAPH_NODES, scope.k)]]
    keys, first, content = np.unique(scope.snapshot.entries(rows)["key"], True, True)
    vectors = scope.snapshot.take(space, rows[first])
    similarity = (vectors @ aims.T).max(axis=1)
    order = np.argsort(-similarity, kind="stable")
    return _Pool(keys[order], vectors[order], similarity[order], rows, np.argsort(order)[content])


def _examples(scope: Scope, space: str, targets: Floats, evidence: Evidence | None) -> _Examples:
    weights, rows = np.ones(len(targets), np.float32), np.empty(0, np.int64)
    if (
        evidence is None
        or not (decisive := np.flatnonzero(abs(evidence.verdicts) >= _DECISIVE)).size
    ):
        return _Examples(targets, weights, rows)
    decisive = decisive[
        np.argsort(-abs(evidence.verdicts[decisive]), kind="stable")[:_MOST_EXAMPLES]
    ]
    owners, rows = scope.snapshot.find(evidence.marked_keys[decisive])
    owners, first = np.unique(owners, return_index=True)
    vectors = np.vstack([targets, scope.snapshot.take(space, rows[first])])
    return _Examples(
        vectors, np.r_[weights, evidence.verdicts[decisive[owners]]].astype("f4"), rows
    )


def _centre(examples: _Examples) -> Floats:
    """Rocchio's query: towards the good examples, and a little away from the bad."""
    good, bad = examples.weights.clip(min=0), -examples.weights.clip(max=0)
    shares = good / good.sum() - P["ro"] * bad / max(bad.sum(), 3)
    return unit_length(shares @ examples.vectors)


def _resemblance(examples: _Examples, vectors: Floats) -> Floats:
    """Kernel ridge regression on the examples: high near good ones, low near bad ones."""

    def kernel(others: Floats) -> Floats:
        return np.exp(P["gam"] * (others @ examples.vectors.T - 1))

    targets = np.where(examples.weights > 0, 1, P["nw"]) * examples.weights
    fitted = np.linalg.solve(kernel(examples.vectors) + P["lam"] * np.eye(len(targets)), targets)
    return kernel(vectors) @ fitted


def _closeness(similarity: Floats) -> Floats:
    """Rises steeply near 1, so that the graph cannot lift another picture over the query's twin."""
    similarity = similarity.astype(np.float64).clip(max=1)
    return -P["b"] * np.log(1.001 - similarity) + P["near"] * (similarity - 0.8).clip(min=0)


def _through_graph(
    pool: _Pool, targets: Floats, query_key: int, evidence: Evidence | None
) -> Floats:
    """From 0 to about 0.7 for each of the first candidates."""
    keys, count = pool.keys[:_GRAPH_NODES], len(targets)
    links = graph.neighbour_links(np.vstack([targets, pool.vectors[:_GRAPH_NODES]]))
    seeds = np.zeros(len(links), np.float32)
    seeds[:count] = 1
    nearest = pool.similarity[: min(_SEEDS, len(keys) // 6)]
    seeds[count : count + len(nearest)] = nearest.clip(min=0) ** 3
    if evidence:
        # The query stands in the graph as its last image, unless it is itself a candidate.
        node_keys = np.r_[-1 if query_key in keys else query_key, keys]
        links[count - 1 :, count - 1 :] += P["link"] * np.sqrt(chosen_together(evidence, node_keys))
        verdicts = verdicts_on(evidence, keys)
        seeds[count:] = seeds[count:] * (1 + verdicts.clip(max=0)) + P["ps"] * verdicts.clip(min=0)
    reached = graph.spread(links, seeds)[count:]
    return 0.1 * np.log1p(1000 * reached / max(reached.max(), 1e-9))
