"""A recorded search read back from the journal: its hits, its marks, and why a hit is one."""

from dataclasses import dataclass, replace

import numpy as np

from cbir_index.browsing.listing import Listing
from cbir_index.errors import NotFoundError
from cbir_index.extractors.description import COLOR, EDGES, Description
from cbir_index.formulas.retrieval import unpack_edges
from cbir_index.records import Hit
from cbir_index.search.hits import make_hits
from cbir_index.search.paper import ShapeRule
from cbir_index.search.query import image_of_row, load_query
from cbir_index.search.scope import Ranking, Scope
from cbir_index.store.entries import content_key
from cbir_index.store.store import Store


@dataclass(frozen=True)
class RecordedHit:
    rank: int
    image_id: int
    path: str
    score: float


@dataclass(frozen=True)
class Mark:
    """`search_id` and `rank` tell where the mark was made, and so where to undo it."""

    search_id: str
    rank: int
    image_id: int
    relevant: bool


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
    searches, feedback = list(store.journal.lineage(search_id)), store.feedback()
    marks = {
        image_id: Mark(each, search["ids"].index(image_id) + 1, image_id, relevant)
        for each, search in reversed(searches)
        for image_id, relevant in feedback.marks(each).items()
    }
    search_id, search = searches[0]
    found = enumerate(map(listing.row_of, search["ids"]))
    rows = {place: row for place, row in found if row is not None}
    paths = listing.snapshot.paths(np.array(list(rows.values()), np.int64))
    hits = [
        RecordedHit(place + 1, search["ids"][place], path, search["scores"][place])
        for place, path in zip(rows, paths, strict=True)
    ]
    return RecordedSearch(
        search_id, search["method"], search["k"], search["refines"], hits, list(marks.values())
    )


def explain(store: Store, search_id: str, rank: int) -> Explanation:
    snapshot = store.snapshot()
    search_id, search = store.journal.search(search_id)
    if not 1 <= rank <= len(search["ids"]):
        raise NotFoundError(f"search {search_id} has no hit of rank {rank}")
    rows = snapshot.find([content_key(search["hashes"][rank - 1])])[1]
    if not len(rows):
        raise NotFoundError("that hit has changed or left the collection; search again")
    # Any copy has the same traits, but the hit itself has the right name.
    rows = rows[[np.argmax(snapshot.entries(rows)["image_id"] == search["ids"][rank - 1])]]
    query = load_query(snapshot, search["images"], learned=False)
    (hit,) = make_hits(
        Scope(snapshot, 1, None, np.empty(0, np.int64), False, None),
        query,
        Ranking(rows, np.array([search["scores"][rank - 1]])),
        ShapeRule(*search["rule"]),
        store.feedback(),
    )
    return Explanation(
        replace(hit, rank=rank),
        _traits(image_of_row(snapshot, rows[0], learned=False).description),
        [_traits(image.description) for image in query.images],
    )


def _traits(description: Description) -> Traits:
    digits = unpack_edges(description[EDGES]).astype(np.uint8) + ord("0")
    return Traits([row.tobytes().decode() for row in digits], description[COLOR].tolist())
