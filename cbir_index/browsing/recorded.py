"""A recorded search read back from the log: its hits, its marks, and why a hit is one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cbir_index.arrays import Array, Ints
from cbir_index.browsing.matched_parts import MatchedPart, matched_parts
from cbir_index.errors import NotFoundError
from cbir_index.extractors.paper import COLOR, EDGES
from cbir_index.formulas.retrieval import unpack_edges
from cbir_index.records import Box
from cbir_index.search.feedback.marking import Mark, current_rows, marks_in
from cbir_index.search.hits import make_hits
from cbir_index.search.query import Query, image_of_row, load_query
from cbir_index.search.request import logged_options, parse_request
from cbir_index.search.results import Hit, Understood
from cbir_index.search.scope import Ranking
from cbir_index.search.stage import Search
from cbir_index.search.terms import load_terms
from cbir_index.search.text.reading_search import PICTURE
from cbir_index.spaces.words import WORDS
from cbir_index.store.index.entries import content_key
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.state.log import LoggedSearch
from cbir_index.store.store import Store


@dataclass(frozen=True)
class RecordedImage:
    """A query's image. `image_id` is None unless it is in the collection now."""

    image_id: int | None
    content_hash: str
    path: str | None
    box: Box | None


@dataclass(frozen=True)
class RecordedQuery:
    images: list[RecordedImage]
    text: list[str]
    not_text: list[str]
    sketch: RecordedImage | None
    filters: dict[str, Any]


@dataclass(frozen=True)
class RecordedSearch:
    """`marks` includes those of the searches that this one refines, the oldest search first."""

    search_id: str
    method: str
    k: int
    refines: str | None
    hits: list[Hit]
    marks: list[Mark]
    query: RecordedQuery
    options: dict[str, Any]  # the keywords that it was given, but for its query
    understood: list[Understood]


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
    parts: list[MatchedPart]


def read_search(store: Store, search_id: str) -> RecordedSearch:
    searches = list(store.log.lineage(search_id))
    marks = {mark.image_id: mark for _, mark in marks_in(store, reversed(searches))}
    search, snapshot = searches[0], store.snapshot()
    # Only the hits that are still indexed, and are still the picture that was found.
    rows = current_rows(snapshot, search)
    places = np.flatnonzero(rows >= 0)
    places = places[snapshot.entries(rows[places])["image_id"] == search.hits["image_id"][places]]
    return RecordedSearch(
        search_id=str(search.search_id),
        method=search.method,
        k=search.k,
        refines=None if search.refines is None else str(search.refines),
        hits=_hits(store, Search(snapshot, 1, query=Query([])), search, places, rows[places]),
        marks=list(marks.values()),
        query=_query(snapshot, search),
        options=logged_options(search),
        understood=[Understood(**each) for each in search.details.get("understood", ())],
    )


def _hits(
    store: Store, search: Search, logged: LoggedSearch, places: Ints, rows: Ints
) -> list[Hit]:
    """The hits that were at these places, and are now in these rows."""
    fields = {"rank": places + 1, "at": logged.hits["at"][places]}
    for name, values in logged.details.get("fields", {}).items():
        kept = (tuple(each) if name == "box" and each else each for each in values)
        fields[name] = np.fromiter(kept, object)[places]
    rows = _frame_rows(search.snapshot, rows, fields["at"])
    return make_hits(search, Ranking(rows, logged.hits["score"][places], fields), store.feedback())


def _query(snapshot: Snapshot, search: LoggedSearch) -> RecordedQuery:
    terms = load_terms(search.details.get("terms", ()))
    sketches = [
        {"hash": term.identity.removeprefix("sketch:"), "path": None}
        for term in terms
        if term.kind == "sketch"
    ]
    return RecordedQuery(
        images=[_image(snapshot, each) for each in search.details.get("images", ())],
        text=[term.given for term in terms if term.kind == "text"],
        not_text=[term.given for term in terms if term.kind == "not"],
        sketch=_image(snapshot, sketches[0]) if sketches else None,
        filters=search.filters,
    )


def _image(snapshot: Snapshot, saved: dict[str, Any]) -> RecordedImage:
    """Found by its path, or else by its content. With a box, the hash is not the file's."""
    box, same = saved.get("box"), snapshot.find([content_key(saved["hash"])])[1]
    named = snapshot.rows_of_paths([saved["path"]] if saved["path"] else [])
    rows = np.concatenate([named[named >= 0 if box else np.isin(named, same)], same])
    image_id = int(snapshot.entries(rows[:1])["image_id"][0]) if len(rows) else None
    return RecordedImage(image_id, saved["hash"], saved["path"], box and tuple(box))


def explain(store: Store, search_id: str, rank: int) -> Explanation:
    snapshot, logged = store.snapshot(), store.log.search(search_id)
    if not 1 <= rank <= len(logged.hits):
        raise NotFoundError(f"search {logged.search_id} has no hit of rank {rank}")
    if (rows := current_rows(snapshot, logged)[[rank - 1]])[0] < 0:
        raise NotFoundError("that hit has changed or left the collection; search again")
    query = load_query(snapshot, logged.details, COLOR)
    search = Search(snapshot, 1, query=query, request=parse_request(**logged_options(logged)))
    (hit,) = _hits(store, search, logged, np.array([rank - 1]), rows)
    [frame] = _frame_rows(snapshot, rows, logged.hits["at"][[rank - 1]])
    both = Query([image_of_row(snapshot, frame), *query.images])
    own, *others = map(_traits, both.vectors(snapshot, EDGES), both.vectors(snapshot, COLOR))
    seen = logged.method == WORDS or PICTURE in hit.matched
    return Explanation(hit, own, others, matched_parts(snapshot, query, frame) if seen else [])


def _frame_rows(snapshot: Snapshot, files: Ints, times: Array) -> Ints:
    """For each video, the row of its frame nearest to the time; for a picture, its own."""
    owners, rows = snapshot.items_of(snapshot.file_rows(files))
    order = np.lexsort((abs(snapshot.entries(rows)["at"] - times[owners]), owners))
    return rows[order[np.unique(owners[order], return_index=True)[1]]]


def _traits(edges: Array, colors: Array) -> Traits:
    digits = unpack_edges(edges).astype(np.uint8) + ord("0")
    return Traits([row.tobytes().decode() for row in digits], colors.tolist())
