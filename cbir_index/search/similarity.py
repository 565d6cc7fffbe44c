"""The methods `classic` and `learned`: nearest vectors, feedback, then graph re-ranking."""

from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Ints, unit_length
from cbir_index.errors import NotFoundError
from cbir_index.search import graph
from cbir_index.search.click_metric import click_metric
from cbir_index.search.evidence import (
    Evidence,
    Profile,
    drawn_together,
    gather,
    query_profile,
    verdicts_on,
)
from cbir_index.search.one_core import one_core
from cbir_index.search.query import Query
from cbir_index.search.scope import Ranking, Scope
from cbir_index.store.entries import content_key

_GRAPH_NODES = 400  # fixed, so that a short list of hits is the start of a longer one
_SEEDS = 6
_TWIN_SIMILARITY = 0.8

_DECISIVE = 0.5  # a verdict this strong makes its image an example
_MOST_EXAMPLES = 200
_BAD_EXAMPLE_WEIGHT = 0.5
_KERNEL_SHARPNESS = 2
_RIDGE = 0.5

# The parts of a score. Those from the graph and from similarity each reach about 0.8.
_GRAPH_WEIGHT = 0.1
_SIMILARITY_WEIGHT = 0.12
_TWIN_WEIGHT = 3
_EXAMPLES_WEIGHT = 0.6
_LIKE_QUERY_MARK = 0.5
_SAME_QUERY_MARK = 5
_BYTE_COPY = 20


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


@one_core()
def by_similarity(scope: Scope, query: Query, space: str) -> tuple[Ranking, Profile]:
    targets = _project(scope, query, space)
    query_key, wanted = content_key(query.content_hash), max(_GRAPH_NODES, scope.k)
    copies = scope.snapshot.find(query.keys)[1]
    found = [scope.candidates(space, target, wanted + 20)[0] for target in targets]
    pool = _pool(scope, space, np.concatenate([*found, copies]), targets)
    profile = query_profile(query_key, pool.keys[:_GRAPH_NODES])
    if not len(pool.rows):
        return Ranking(pool.rows, np.empty(0)), profile

    evidence = gather(scope.feedback, profile, pool.keys) if scope.feedback else None
    examples = _examples(scope, space, targets, evidence)
    aims = targets
    if len(examples.weights) > 1:
        centre = _centre(examples)
        more = scope.candidates(space, centre, wanted)[0]
        aims = centre[None] if len(examples.rows) else np.vstack([targets, centre])
        pool = _pool(scope, space, np.concatenate([pool.rows, more, examples.rows]), aims)

    # The graph's nodes are the aims, then the first candidates, as earlier clicks have moved them.
    keys = pool.keys[:_GRAPH_NODES]
    nodes = np.vstack([aims, pool.vectors[:_GRAPH_NODES]])
    if (
        scope.feedback
        and (metric := click_metric(scope.snapshot, space, scope.feedback)) is not None
    ):
        nodes = unit_length(nodes @ metric)
    verdicts = np.zeros(len(pool.keys), np.float32)
    if evidence:
        verdicts = verdicts_on(evidence, pool.keys)
        last_aim = len(aims) - 1  # stands for the query, unless that is itself a candidate
        node_keys = np.r_[-1 if query_key in keys else query_key, keys]
        nodes[last_aim:] = drawn_together(evidence, node_keys, nodes[last_aim:])

    scores = pool.similarity.astype(np.float64) - 1  # below those that the graph scores
    scores[: len(keys)] = _through_graph(nodes, len(aims), verdicts[: len(keys)])
    # The graph must not lift another picture over the query's twin.
    scores += _TWIN_WEIGHT * (pool.similarity - _TWIN_SIMILARITY).clip(min=0)
    if len(examples.rows):
        scores += _EXAMPLES_WEIGHT * _resemblance(examples, pool.vectors)
    scores += verdicts * np.where(abs(verdicts) == 1, _SAME_QUERY_MARK, _LIKE_QUERY_MARK)
    scores += _BYTE_COPY * (np.isin(pool.keys, query.keys) & (verdicts > -1))
    ranking = Ranking(pool.rows, scores[pool.content_of_row])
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
    weights = np.ones(len(targets), np.float32)
    if (
        evidence is None
        or not (decisive := np.flatnonzero(abs(evidence.verdicts) >= _DECISIVE)).size
    ):
        return _Examples(targets, weights, np.empty(0, np.int64))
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
    shares = good / good.sum() - _BAD_EXAMPLE_WEIGHT * bad / max(bad.sum(), 3)
    return unit_length(shares @ examples.vectors)


def _resemblance(examples: _Examples, vectors: Floats) -> Floats:
    """Kernel ridge regression on the examples: high near good ones, low near bad ones."""

    def kernel(others: Floats) -> Floats:
        return np.exp(_KERNEL_SHARPNESS * (others @ examples.vectors.T - 1))

    targets = np.where(examples.weights > 0, 1, _BAD_EXAMPLE_WEIGHT) * examples.weights
    fitted = np.linalg.solve(kernel(examples.vectors) + _RIDGE * np.eye(len(targets)), targets)
    return kernel(vectors) @ fitted


def _through_graph(nodes: Floats, aims: int, verdicts: Floats) -> Floats:
    """A score for each node after the aims: what reaches it, plus its own similarity."""
    similarity = (nodes[aims:] @ nodes[:aims].T).max(axis=1).clip(max=1)
    nearest = np.argsort(-similarity, kind="stable")[: min(_SEEDS, len(similarity) // 6)]
    seeds = verdicts.clip(min=0)
    seeds[nearest] += similarity[nearest].clip(min=0) ** 3 * (1 + verdicts[nearest].clip(max=0))
    reached = graph.spread(graph.neighbour_links(nodes), np.r_[np.ones(aims, "f4"), seeds])[aims:]
    share = reached.astype(np.float64) / max(reached.max(), 1e-9)
    return _GRAPH_WEIGHT * np.log1p(1000 * share) + _SIMILARITY_WEIGHT * np.log(
        2.001 / (1.001 - similarity)
    )
