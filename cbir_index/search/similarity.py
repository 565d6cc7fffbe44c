"""The stages that rank by nearness in a space. Between them, a row stands for its content."""

from collections.abc import Sequence

import numpy as np

from cbir_index.arrays import Floats, Ints, distinct, unit_length
from cbir_index.search import graph
from cbir_index.search.click_metric import click_metric
from cbir_index.search.evidence import drawn_together, query_profile
from cbir_index.search.one_core import one_core
from cbir_index.search.scope import Ranking
from cbir_index.search.stage import Search

GRAPH_NODES = 400  # fixed, so that a short list of hits is the start of a longer one
_SPARE = 20  # candidates, since copies share a node
_SEEDS = 6
_TWIN_SIMILARITY = 0.8

# The parts of a score. Those from the graph and from similarity each reach about 0.8.
_GRAPH_WEIGHT = 0.1
_SIMILARITY_WEIGHT = 0.12
_TWIN_WEIGHT = 3
_BYTE_COPY = 20


def nearest(search: Search, _: Ranking) -> Ranking:
    """FAISS's candidates by their cosine. An earlier step may have set `search.targets`."""
    snapshot, query = search.snapshot, search.query
    if search.targets is None:
        search.targets = query.vectors(snapshot, search.column).astype(np.float32)
    search.aims, wanted = search.targets, max(GRAPH_NODES, search.k) + _SPARE
    if search.found is not None and len(search.found) >= wanted + len(search.left_out):
        found = [search.found[: wanted + len(search.left_out)]]
    else:
        found = [search.candidates(search.space, target, wanted)[0] for target in search.targets]
    ranking = pooled(
        search, np.concatenate([*found, snapshot.find_in(search.column, query.keys)[1]])
    )
    search.profile = query_profile(query.key, ranking.fields["key"][:GRAPH_NODES])
    return ranking


def look_up_together(searches: Sequence[Search], space: str) -> None:
    """Do the scans of `nearest` as one product. The searches differ only in their one image."""
    snapshot, allowed = searches[0].snapshot, searches[0].allowed
    column = snapshot.spaces[space].column
    if any(each.files.has_frames or each.files.shortlists for each in snapshot.segments):
        return
    files = snapshot.covered(column)
    rows = np.flatnonzero(files if allowed is None else files & allowed)
    count = max(max(GRAPH_NODES, each.k) + _SPARE + len(each.left_out) for each in searches)
    if len(rows) <= count:
        return
    targets = np.concatenate(
        [each.query.vectors(snapshot, column) for each in searches], dtype="f4"
    )
    with one_core():
        cosines = targets @ snapshot.take(column, rows).astype(np.float32, copy=False).T
    for search, target, own in zip(searches, targets, cosines, strict=True):
        best = np.argpartition(own, -count)[-count:]
        search.targets, search.found = target[None], rows[best[np.argsort(-own[best])]]


def pooled(search: Search, rows: Ints) -> Ranking:
    """The distinct contents among some rows, the nearest to the aims first."""
    assert search.aims is not None and search.targets is not None
    aims, rows = search.aims, distinct(rows)
    rows = rows[search.admits(rows)]
    if search.exhaustive:  # Every row is scored, and the best go on as they would from FAISS.
        exact = search.measure(search.column, rows, lambda vectors: (vectors @ aims.T).max(axis=1))
        best = Ranking(rows, exact).best_first(search.snapshot)
        rows = best.rows[: 2 * max(GRAPH_NODES, search.k)]
    keys = search.snapshot.entries(rows)["key"]
    vectors = search.snapshot.take(search.column, rows).astype(np.float32, copy=False)
    scores = (vectors @ aims.T).max(axis=1)
    plain = scores if aims is search.targets else (vectors @ search.targets.T).max(axis=1)
    order = np.lexsort((keys, -scores))
    fields = {"key": keys, "vector": vectors, "similarity": plain.clip(-1, 1)}
    return Ranking(rows, scores, fields).take(order[np.sort(np.unique(keys[order], True)[1])])


def through_graph(search: Search, ranking: Ranking) -> Ranking:
    """The nodes are the aims, then the first candidates, as earlier clicks have moved them."""
    assert search.aims is not None
    aims, keys = len(search.aims), ranking.fields["key"][:GRAPH_NODES]
    nodes = np.vstack([search.aims, ranking.fields["vector"][:GRAPH_NODES]])
    if (metric := click_metric(search.snapshot, search.column, search.feedback)) is not None:
        nodes = unit_length(nodes @ metric)
    if search.evidence:
        # The last aim stands for the query, unless that is itself a candidate.
        node_keys = np.r_[-1 if search.query.key in keys else search.query.key, keys]
        nodes[aims - 1 :] = drawn_together(search.evidence, node_keys, nodes[aims - 1 :])
    verdicts = ranking.fields.get("verdict", np.zeros(len(keys), np.float32))[:GRAPH_NODES]
    scores = ranking.scores.astype(np.float64) - 1  # below those that the graph scores
    scores[: len(keys)] = _graph_scores(nodes, aims, verdicts)
    # The graph must not lift another picture over the query's twin.
    return ranking.scored(scores + _TWIN_WEIGHT * (ranking.scores - _TWIN_SIMILARITY).clip(min=0))


def same_bytes_first(search: Search, ranking: Ranking) -> Ranking:
    same = np.isin(ranking.fields["key"], search.query.keys)
    return ranking.scored(
        ranking.scores + _BYTE_COPY * (same & (ranking.fields.get("verdict", 0) > -1))
    )


def with_copies(search: Search, ranking: Ranking) -> Ranking:
    """Every file that holds one of the contents, with its score."""
    snapshot = search.snapshot
    if search.min_similarity is None and len(ranking.rows) > search.k:
        ranking = ranking.take(ranking.scores >= np.sort(ranking.scores)[-search.k])
    entries = snapshot.entries(ranking.rows)
    owners, files = snapshot.find_in(search.column, entries["key"])
    found = ranking.take(owners)
    copies = Ranking(files + entries["frame"][owners], found.scores, found.fields)
    return copies.take(search.admits(files))


def _graph_scores(nodes: Floats, aims: int, verdicts: Floats) -> Floats:
    """A score for each node after the aims: what reaches it, plus its own similarity."""
    similarity = (nodes[aims:] @ nodes[:aims].T).max(axis=1).clip(max=1)
    closest = np.argsort(-similarity, kind="stable")[: min(_SEEDS, len(similarity) // 6)]
    seeds = verdicts.clip(min=0)
    seeds[closest] += similarity[closest].clip(min=0) ** 3 * (1 + verdicts[closest].clip(max=0))
    reached = graph.spread(graph.neighbour_links(nodes), np.r_[np.ones(aims, "f4"), seeds])[aims:]
    share = reached.astype(np.float64) / max(reached.max(), 1e-9)
    return _GRAPH_WEIGHT * np.log1p(1000 * share) + _SIMILARITY_WEIGHT * np.log(
        2.001 / (1.001 - similarity)
    )
