"""The stages that rank by nearness in a space. Between them, a row stands for its content."""

from dataclasses import replace

import numpy as np

from cbir_index.arrays import Array, Floats, Ints, distinct, unit_length
from cbir_index.errors import UsageError
from cbir_index.extractors.extractor import AT, BOX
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
    """The contents that are nearest to any row of the query's images, or to any of its phrases."""
    space, query = search.snapshot.spaces[search.space], search.query
    vectors = [*query.vectors(search.snapshot, space.column)]
    if space.encode_text:
        if any(term.kind != "text" for term in query.terms):
            raise UsageError(
                "this method takes only words to find; leave out `not_text=` or `sketch=`"
            )
        typed = [space.encode_text(term.given) for term in query.terms]
        vectors += map(unit_length, typed) if space.metric == "cosine" else typed
    kind = np.uint8 if space.metric == "hamming" else np.float32
    return nearest_to(search, np.array(vectors, kind)) if vectors else Ranking()


def nearest_to(search: Search, vectors: Array) -> Ranking:
    """The index's candidates for some vectors, by their exact scores."""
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


def look_up_together(searches: list[Search]) -> list[Search]:
    """Do the scans of `nearest` as one product. The searches differ only in their images."""
    first = searches[0]
    snapshot, space = first.snapshot, first.snapshot.spaces[first.space]
    table, files = snapshot.table(space.column), snapshot.covered(space.column)
    rows = np.flatnonzero(files if first.allowed is None else files & first.allowed)
    count = max(max(GRAPH_NODES, each.k) + _SPARE + len(each.left_out) for each in searches)
    flat = table.has_one_row_each and not any(each.indexes for each in table.segments)
    if not flat or snapshot.manifest.has_frames or len(rows) <= count:
        return searches
    queries = [each.query.vectors(snapshot, space.column) for each in searches]
    if first.exhaustive or first.query.terms or any(len(each) != 1 for each in queries):
        return searches
    with one_core():
        scores = space.scores(np.concatenate(queries), snapshot.take(space.column, rows))

    def with_rows(search: Search, own: Floats) -> Search:
        best = np.argpartition(own, -count)[-count:]
        return replace(search, looked_up={search.space: rows[best[np.argsort(-own[best])]]})

    return [*map(with_rows, searches, np.ascontiguousarray(scores.T))]


def pooled(search: Search, ranking: Ranking, *more: Ints) -> Ranking:
    """The distinct contents in a ranking and in more rows, each by its row nearest to the query."""
    snapshot, query, depth = search.snapshot, ranking.query, ranking.depth
    space, table = snapshot.spaces[search.space], snapshot.table(search.column)

    def scores_of(vectors: Array, queries: Array = query.vectors) -> Floats:
        return space.scores(queries, vectors).max(axis=1)

    rows = distinct(ranking.rows, *more)
    rows = rows[search.admits(rows)]
    if search.exhaustive and len(rows) > (most := 2 * max(GRAPH_NODES, search.k)):
        # Every row is scored, and the best go on as they would from the index.
        exact = Ranking(rows[table.rows_of(rows)[0]], search.measure(space.column, rows, scores_of))
        rows, depth = exact.best_first(snapshot).rows[:most], most
    owners, own_rows = table.rows_of(rows)
    entries, vectors = snapshot.entries(rows[owners]), table.take(space.column, own_rows)
    keys, scores = entries["key"], scores_of(vectors)
    order = np.lexsort((keys, -scores))
    best = order[np.sort(np.unique(keys[order], True)[1])]
    fields = {"key": keys[best], "vector": vectors[best].astype(np.float32, copy=False)}
    if space.metric == "cosine":
        plain = scores if query.vectors is query.original else scores_of(vectors, query.original)
        fields["similarity"] = plain[best].clip(-1, 1)
    if BOX in table.columns:
        fields[BOX] = in_pixels(table.take(BOX, own_rows[best]), entries[best])
    if AT in table.columns:
        fields[AT] = table.take(AT, own_rows[best])
    return Ranking(rows[owners[best]], scores[best], fields, depth, query)


def in_pixels(boxes: Floats, entries: Array) -> Array:
    """Fractions of these pictures as tuples of full-size pixels."""
    sides = np.column_stack([entries["width"], entries["height"]] * 2)
    return np.fromiter(map(tuple, np.rint(boxes * sides).astype(int).tolist()), object, len(boxes))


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


def best_with_copies(search: Search, ranking: Ranking) -> Ranking:
    """A quicker `with_copies` for the very last stage: it looks up only the best k contents."""
    thresholds = search.request["min_similarity"] is not None or search.request["only_likely"]
    if len(ranking.rows) > search.k and not thresholds:
        best = ranking.scores >= np.sort(ranking.scores)[-search.k]
        ranking = ranking.take(best)._replace(depth=search.k)
    return with_copies(search, ranking)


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
