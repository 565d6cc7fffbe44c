"""A recorded search read back from the log: its hits, its marks, and why a hit is one."""

from dataclasses import dataclass, replace

import numpy as np

from cbir_index.arrays import Array
from cbir_index.browsing.listing import Listing
from cbir_index.errors import NotFoundError
from cbir_index.extractors.paper import COLOR, EDGES
from cbir_index.formulas.retrieval import unpack_edges
from cbir_index.records import Hit
from cbir_index.search.hits import make_hits
from cbir_index.search.marking import Mark, current_rows
from cbir_index.search.query import Query, image_of_row, load_query
from cbir_index.search.scope import Ranking
from cbir_index.search.stage import Search, ShapeRule
from cbir_index.store.store import Store


@dataclass(frozen=True)
class RecordedHit:
    rank: int
    image_id: int
    path: str
    score: float


@dataclass(frozen=True)
class RecordedSearch:
    """`marks` includes those of the searches that this one refines, the oldest search first."""

    search_id: str
    method: str
    k: int
    refines: str | None
    hits: list[RecordedHit]
    marks: list[Mark]


@dataclass(frozen=True)
class Traits:
    """`edges` is 128 rows of 128 digits. `colors` is Eq. 5's 512 bins, with blue the fastest."""

    edges: list[str]
    colors: list[float]


@dataclass(frozen=True)
class Explanation:
    hit: Hit
    traits: Traits
    query_traits: list[Traits]


def read_search(store: Store, listing: Listing, search_id: str) -> RecordedSearch:
    searches = list(store.log.lineage(search_id))
    marks = {
        image_id: Mark(
            str(each.search_id),
            each.hits["image_id"].tolist().index(image_id) + 1,
            image_id,
            relevant,
        )
        for each in reversed(searches)
        for image_id, relevant in store.log.marks(each.search_id).items()
    }
    search = searches[0]
    ids, scores = search.hits["image_id"].tolist(), search.hits["score"].tolist()
    rows = {place: row for place, row in enumerate(map(listing.row_of, ids)) if row is not None}
    paths = listing.snapshot.paths(np.array(list(rows.values()), np.int64))
    hits = [
        RecordedHit(place + 1, ids[place], path, scores[place])
        for place, path in zip(rows, paths, strict=True)
    ]
    refines = None if search.refines is None else str(search.refines)
    return RecordedSearch(
        str(search.search_id), search.method, search.k, refines, hits, list(marks.values())
    )


def explain(store: Store, search_id: str, rank: int) -> Explanation:
    snapshot, logged = store.snapshot(), store.log.search(search_id)
    if not 1 <= rank <= len(logged.hits):
        raise NotFoundError(f"search {logged.search_id} has no hit of rank {rank}")
    if (rows := current_rows(snapshot, logged)[[rank - 1]])[0] < 0:
        raise NotFoundError("that hit has changed or left the collection; search again")
    query = load_query(snapshot, logged.details, COLOR)
    search = Search(snapshot, 1, query=query, rule=ShapeRule(*logged.details["rule"]))
    (hit,) = make_hits(search, Ranking(rows, logged.hits["score"][[rank - 1]]), store.feedback())
    both = Query([image_of_row(snapshot, rows[0]), *query.images])
    own, *others = map(_traits, both.vectors(snapshot, EDGES), both.vectors(snapshot, COLOR))
    return Explanation(replace(hit, rank=rank), own, others)


def _traits(edges: Array, colors: Array) -> Traits:
    digits = unpack_edges(edges).astype(np.uint8) + ord("0")
    return Traits([row.tobytes().decode() for row in digits], colors.tolist())
