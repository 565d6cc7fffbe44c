"""The stages that rank by nearness in a space. Between them, a row stands for its content."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cbir_index.arrays import Floats, Ints, distinct, unit_length
from cbir_index.search.feedback.click_metric import click_metric
from cbir_index.search.feedback.evidence import drawn_together, query_profile
from cbir_index.search.one_core import one_core
from cbir_index.search.scope import NO_ROWS, ExpandedQuery, Ranking
from cbir_index.search.stage import Search
from cbir_index.search.stages import graph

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
    """The contents that are nearest to any of the query's vectors."""
    return nearest_to(search, search.query.vectors(search.snapshot, search.column).astype("f4"))


def nearest_to(search: Search, vectors: Floats) -> Ranking:
    """FAISS's candidates for some vectors, by their exact scores."""
    query, wanted = search.query, max(GRAPH_NODES, search.k) + _SPARE
    known, count = search.looked_up.get(search.space, NO_ROWS), wanted + len(search.left_out)
    if len(known) >= count:
        found = [(known[:count], False)]
    else:
        found = [search.candidates(search.space, each, wanted) for each in vectors]
    rows, complete = zip(*found, strict=True)
    same = search.snapshot.find_in(search.column, query.keys)[1]
    ranking = Ranking(depth=0 if all(complete) else wanted, query=ExpandedQuery(vectors, vectors))
    ranking = pooled(search, ranking, *rows, same)
    profile = query_profile(query.key, ranking.fields["key"][:GRAPH_NODES])
    return ranking._replace(query=ranking.query._replace(profile=profile))


def look_up_together(searches: Sequence[Search]) -> Sequence[Search]:
    """Do the scans of `nearest` as one product. The searches differ only in their one image."""
    first = searches[0]
    snapshot, allowed, column = first.snapshot, first.allowed, first.column
    table = snapshot.table(column)
    approximate = any(each.indexes for each in table.segments)
    if approximate or snapshot.manifest.has_frames or not table.has_one_row_each:
        return searches
    files = snapshot.covered(column)
    rows = np.flatnonzero(files if allowed is None else files & allowed)
    count = max(max(GRAPH_NODES, each.k) + _SPARE + len(each.left_out) for each in searches)
    if len(rows) <= count:
        return searches
    queries = np.concatenate(
        [each.query.vectors(snapshot, column) for each in searches], dtype="f4"
    )
    with one_core():
        scores = queries @ snapshot.take(column, rows).astype(np.float32, copy=False).T

    def with_rows(search: Search, own: Floats) -> Search:
        best = np.argpartition(own, -count)[-count:]
        return replace(search, looked_up={search.space: rows[best[np.argsort(-own[best])]]})

    return [*map(with_rows, searches, scores)]


def pooled(search: Search, ranking: Ranking, *more: Ints) -> Ranking:
    """The distinct contents in a ranking and in more rows, the nearest to its query first."""
    query, depth, rows = ranking.query, ranking.depth, distinct(ranking.rows, *more)
    rows = rows[search.admits(rows)]
    if search.exhaustive and len(rows) > (most := 2 * max(GRAPH_NODES, search.k)):
        # Every row is scored, and the best go on as they would from FAISS.
        exact = search.measure(search.column, rows, lambda some: (some @ query.vectors.T).max(1))
        rows, depth = Ranking(rows, exact).best_first(search.snapshot).rows[:most], most
    keys = search.snapshot.entries(rows)["key"]
    vectors = search.snapshot.take(search.column, rows).astype(np.float32, copy=False)
    scores = (vectors @ query.vectors.T).max(axis=1)
    plain = scores if query.vectors is query.original else (vectors @ query.original.T).max(axis=1)
    order = np.lexsort((keys, -scores))
    fields = {"key": keys, "vector": vectors, "similarity": plain.clip(-1, 1)}
    ranking = Ranking(rows, scores, fields, depth, query)
    return ranking.take(order[np.sort(np.unique(keys[order], True)[1])])


def through_graph(search: Search, ranking: Ranking) -> Ranking:
    """Re-rank on a graph of the query and the first candidates, as earlier clicks moved them."""
    query, keys = ranking.query, ranking.fields["key"][:GRAPH_NODES]
    nodes = np.vstack([query.vectors, ranking.fields["vector"][:GRAPH_NODES]])
    if (metric := click_metric(search.snapshot, search.column, search.feedback)) is not None:
        nodes = unit_length(nodes @ metric)
    if query.evidence:
        # Its last vector stands for the query, unless that is itself a candidate.
        last = len(query.vectors) - 1
        node_keys = np.r_[-1 if search.query.key in keys else search.query.key, keys]
        nodes[last:] = drawn_together(query.evidence, node_keys, nodes[last:])
    verdicts = ranking.fields.get("verdict", np.zeros(len(keys), np.float32))[:GRAPH_NODES]
    scores = ranking.scores.astype(np.float64) - 1  # below those that the graph scores
    scores[: len(keys)] = _graph_scores(nodes, len(query.vectors), verdicts)
    # The graph must not lift another picture over the query's twin.
    return ranking.scored(scores + _TWIN_WEIGHT * (ranking.scores - _TWIN_SIMILARITY).clip(min=0))


def same_bytes_first(search: Search, ranking: Ranking) -> Ranking:
    same = np.isin(ranking.fields["key"], search.query.keys)
    return ranking.scored(
        ranking.scores + _BYTE_COPY * (same & (ranking.fields.get("verdict", 0) > -1))
    )


def with_copies(search: Search, ranking: Ranking) -> Ranking:
    """Every file that holds one of the contents, with its score."""
    entries = search.snapshot.entries(ranking.rows)
    owners, files = search.snapshot.find_in(search.column, entries["key"])
    owners, files = owners[admitted := search.admits(files)], files[admitted]
    return ranking.take(owners)._replace(rows=files + entries["frame"][owners])


def _graph_scores(nodes: Floats, own: int, verdicts: Floats) -> Floats:
    """A score for each node after the query's own: what reaches it, plus its own similarity."""
    similarity = (nodes[own:] @ nodes[:own].T).max(axis=1).clip(max=1)
    closest = np.argsort(-similarity, kind="stable")[: min(_SEEDS, len(similarity) // 6)]
    seeds = verdicts.clip(min=0)
    seeds[closest] += similarity[closest].clip(min=0) ** 3 * (1 + verdicts[closest].clip(max=0))
    reached = graph.spread(graph.neighbour_links(nodes), np.r_[np.ones(own, "f4"), seeds])[own:]
    share = reached.astype(np.float64) / max(reached.max(), 1e-9)
    return _GRAPH_WEIGHT * np.log1p(1000 * share) + _SIMILARITY_WEIGHT * np.log(
        2.001 / (1.001 - similarity)
    )
