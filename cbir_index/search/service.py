"""From a request to a result. Searches and the replay both prepare and rank here."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cbir_index.arguments import as_list
from cbir_index.arrays import distinct
from cbir_index.errors import UsageError
from cbir_index.media.source import ImageSource, content_hash
from cbir_index.records import Box
from cbir_index.search.filters import AlbumIds, LabelScores, Narrowed, empty_range, narrow
from cbir_index.search.hits import AttachedTo, hits_of_all, shown_fields
from cbir_index.search.methods import BY_TYPED_WORDS, HYBRID, Methods, require_described
from cbir_index.search.query import (
    Query,
    describe_query,
    image_of_row,
    load_query,
    save_query,
    vector_query,
)
from cbir_index.search.regions import has_regions, pending_regions
from cbir_index.search.request import (
    COPIES,
    Request,
    check_request,
    given,
    has_terms,
    logged_options,
    parse_request,
)
from cbir_index.search.results import SearchResult
from cbir_index.search.scope import Ranking, Scope
from cbir_index.search.stage import Method, Search
from cbir_index.search.stages.listing import listing
from cbir_index.search.terms import describe_terms, encoded, no_words, phrases
from cbir_index.search.text.index import TextIndex
from cbir_index.search.text.reading import Interpretation
from cbir_index.search.text.search_box import SearchBox, narrowed_by, notices_on
from cbir_index.spaces.classic import CLASSIC
from cbir_index.spaces.words import WORDS
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.state.feedback import Feedback
from cbir_index.store.state.log import HIT, LoggedSearch
from cbir_index.store.store import Store
from cbir_index.text import encodable

HTTP = "http"  # the source of the web page, where several images always mean one query
_ONE_QUERY = "the {} images are one query; `search_many` makes a query of each"
Answer: TypeAlias = tuple[SearchResult, LoggedSearch | None]


class PreparedSearch(NamedTuple):
    method: Method
    search: Search  # Its request has all that it takes from the search that it refines.
    query: Query  # as it was asked; that of `search` may have gained examples
    refined: LoggedSearch | None
    meaning: Interpretation = Interpretation()  # of typed words, for `hybrid`


@dataclass
class Searching:
    store: Store
    methods: Methods
    source: str
    label_scores: LabelScores
    find_copies: Callable[[Scope, ImageSource, Box | None], Ranking]
    attached: AttachedTo
    index_folder: Callable[[str], list[str]]  # It returns notices.
    album_ids: AlbumIds
    texts: TextIndex

    def search(self, request: Request) -> SearchResult:
        check_request(request)
        notices = self.begin(request, request["images"])
        started = time.perf_counter()
        snapshot, marks = self.store.snapshot(), self.store.feedback()
        prepared = self.prepare(snapshot, request, marks)
        ranked = prepared, prepared.method.rank(prepared.search)
        [(result, logged)] = self.answers([ranked], marks, started)
        search_id = logged and str(self.store.log.record(logged))
        if len(request["images"]) > 1 and self.source != HTTP:
            notices.append(_ONE_QUERY.format(len(request["images"])))
        return replace(result, search_id=search_id, notices=notices + result.notices)

    def begin(self, request: Request, images: Sequence[Any] = ()) -> list[str]:
        """Index `in_folder`, and return notices. A mistyped query fails before that long run."""
        phrases(request["text"], request["not_text"])
        if request["method"]:
            self.methods.check(request["method"])
        if request["in_folder"] is None:
            return []
        folder, store = str(request["in_folder"]), self.store
        by_words = request["sketch"] is not None or (
            has_terms(request) and request["method"] == WORDS
        )
        if by_words and not (store.exists() and WORDS in store.snapshot().spaces):
            raise no_words(folder)
        for source in images:
            if not isinstance(source, int):
                content_hash(source)
        return self.index_folder(folder)

    def method(self, snapshot: Snapshot, request: Request) -> Method:
        if request["copies"]:
            return Method(COPIES, CLASSIC, [self._verified_copies])
        typed = request["text"] or request["not_text"]
        by_words = has_terms(request) or (request["box"] and has_regions(snapshot))
        name = request["method"] or (HYBRID if typed else WORDS if by_words else None)
        return self.methods.choose(snapshot, name)

    def narrow(self, snapshot: Snapshot, request: Request) -> Narrowed:
        filters = given(request, "filter")
        return narrow(filters, self.store, snapshot, self.label_scores, self.album_ids)

    def prepare(
        self,
        snapshot: Snapshot,
        request: Request,
        marks: Feedback,
        query: Query | None = None,
        narrowed: Narrowed | None = None,
        at: float | None = None,
    ) -> PreparedSearch:
        """Choose the method, describe the query and apply the filters, unless those are given.

        `at` is when the query was asked, if not now, which says what "yesterday" is.
        """
        refine = request["refine"]
        lineage = [] if refine is None else list(self.store.log.lineage(refine))
        if lineage:
            request = self._inheriting(request, lineage[0])
        method, meaning = self.method(snapshot, request), Interpretation()
        if method is BY_TYPED_WORDS:
            if lineage:
                query, at = query or _query(snapshot, request, lineage, method), lineage[-1].at
            method, meaning = self._for_typed_words(snapshot, request, query, at)
        if request["images"] or has_terms(request) or request["vector"] is not None:
            require_described(snapshot, method)
        query = query or _query(snapshot, request, lineage, method)
        if not meaning.readings or (meaning.is_plain and WORDS in method.spaces):
            query = query._replace(terms=encoded(snapshot, query.terms, method.name, method.spaces))
        if request["only_likely"] and not query.text:
            raise UsageError("`only_likely=` needs words to judge by; give some with `text=`")
        if query.is_empty:
            query = query._replace(labels=as_list(request["has"]))
        allowed, label_scores = narrowed or self.narrow(snapshot, request)
        search = Search(
            snapshot,
            request["k"],
            allowed,
            query.own_rows(snapshot),
            request["exhaustive"],
            marks if request["feedback"] else None,
            query=query,
            request=request,
            space=method.space,
        )
        search = narrowed_by(meaning, search)
        if lineage:
            search = _refined(search, marks, lineage)
        if search.query.is_empty:
            method = listing(request, label_scores)
        require_described(snapshot, method)
        return PreparedSearch(method, search, query, lineage[0] if lineage else None, meaning)

    def _for_typed_words(
        self, snapshot: Snapshot, request: Request, query: Query | None, at: float | None
    ) -> tuple[Method, Interpretation]:
        terms = query.terms if query else phrases(request["text"], request["not_text"])
        drawn = request["sketch"] is not None or any(each.kind == "sketch" for each in terms)
        if all(each.kind == "sketch" for each in terms):
            return self.methods.choose(snapshot, WORDS if drawn else None), Interpretation()
        return SearchBox(self.store, self.methods, self.texts).read(
            snapshot,
            terms,
            as_list(request["literal"]),
            date.fromtimestamp(at or time.time()),
            has_images=bool(query.images if query else request["images"]),
            has_sketch=drawn,
        )

    def again(self, snapshot: Snapshot, logged: LoggedSearch, k: int) -> tuple[Ranking, Ranking]:
        """A logged search on today's images: without marks, and with those that came before it."""
        request = self._inheriting(parse_request(k=k, refine=logged.refines), logged)
        query = load_query(snapshot, logged.details, self.methods.by_name[logged.method].space)
        marks, narrowed = self.store.feedback(before=logged), self.narrow(snapshot, request)
        method, search, *_ = self.prepare(snapshot, request, marks, query, narrowed, logged.at)
        return method.rank(replace(search, feedback=None)), method.rank(search)

    def answers(
        self, ranked: Sequence[tuple[PreparedSearch, Ranking]], marks: Feedback, started: float
    ) -> Iterator[Answer]:
        """The results of searches that began together, and what the log is to keep of them."""
        hits = [*hits_of_all([(one.search, each) for one, each in ranked], marks, self.attached)]
        seconds = time.perf_counter() - started
        for (one, each), own in zip(ranked, hits, strict=True):
            result = SearchResult(None, one.method.name, own, _notices(one, each), _name(one))
            result = replace(result, understood=[*one.meaning.understood])
            recorded = one.search.request["record"]
            yield result, self._logged(one, each, seconds / len(ranked)) if recorded else None

    def _logged(self, prepared: PreparedSearch, ranking: Ranking, seconds: float) -> LoggedSearch:
        method, search, query, refined, meaning = prepared
        entries, hits = search.snapshot.entries(ranking.rows), np.empty(len(ranking.rows), HIT)
        hits["image_id"], hits["hash"] = entries["image_id"], entries["hash"]
        hits["score"], hits["at"] = ranking.scores, ranking.times(search.snapshot)
        # Where the query's neighbours are not known, its marks serve it alone.
        profile = (search.query is query and ranking.query.profile) or [(query.key, 1.0)]
        options = given(search.request, "ranking", "setting")
        return LoggedSearch(
            search_id=None,
            visit=refined and (refined.visit or refined.search_id),
            refines=refined and refined.search_id,
            at=time.time(),
            source=self.source,
            method=method.name,
            query=encodable(_name(prepared)),
            query_hash=query.content_hash,
            text=query.text,
            k=search.k,
            latency_ms=round(1000 * seconds, 3),
            feedback=search.request["feedback"],
            filters=given(search.request, "filter"),
            hits=hits,
            details=save_query(query)
            | {"options": options, "profile": profile, "fields": shown_fields(ranking)}
            | ({"understood": [*map(asdict, meaning.understood)]} if meaning.understood else {}),
        )

    def _inheriting(self, request: Request, earlier: LoggedSearch) -> Request:
        kept = given(logged_options(earlier), "filter", "ranking")
        if earlier.method not in self.methods.by_name:
            kept["method"] = None
        return request | kept | given(request, "filter", "ranking")  # type: ignore[return-value]

    def _verified_copies(self, search: Search, _: Ranking) -> Ranking:
        [source], [image] = search.request["images"], search.query.images
        picture = image.path or "" if isinstance(source, int | np.integer) else source
        return self.find_copies(search, picture, image.box)


def _name(prepared: PreparedSearch) -> str:
    labels = as_list(prepared.search.request["has"])
    return " + ".join(prepared.query.names + [f"has:{each}" for each in labels])


def _query(
    snapshot: Snapshot, request: Request, lineage: list[LoggedSearch], method: Method
) -> Query:
    if lineage:
        return load_query(snapshot, lineage[0].details, method.space)
    if request["vector"] is not None and snapshot.count:
        return vector_query(snapshot, request["vector"], method.space)
    query = describe_query(snapshot, request["images"], *method.spaces, box=request["box"])
    return query._replace(terms=describe_terms(snapshot, request))


def _refined(search: Search, marks: Feedback, lineage: list[LoggedSearch]) -> Search:
    """Leave out the rejected hits. Selected ones join the query where marks would not sway it."""
    snapshot, query = search.snapshot, search.query
    members = marks.of_searches(np.array([each.search_id for each in lineage]))
    members = members[members["image_id"] > 0]
    members = members[np.argsort(-members["search"], kind="stable")]
    latest = members[np.unique(members["key"], return_index=True)[1]]
    rejected = snapshot.find(latest["key"][latest["weight"] < 0])[1]
    if query.is_empty or (search.space and snapshot.spaces[search.space].metric != "cosine"):
        selected = snapshot.find_in(search.column, latest["key"][latest["weight"] > 0])[1]
        if examples := [image_of_row(snapshot, row) for row in selected]:
            query = query._replace(images=[*query.images, *examples])
    return replace(search, query=query, left_out=distinct(search.left_out, rejected))


def _notices(prepared: PreparedSearch, ranking: Ranking) -> list[str]:
    method, search, query, _, meaning = prepared
    snapshot, filters, notices = search.snapshot, given(search.request, "filter"), []
    if waiting := snapshot.manifest.waiting:
        notices.append(
            f"searched the {snapshot.count} of {snapshot.count + waiting} images that are indexed "
            "so far; `cbir index` goes on with the rest"
        )
    elif not snapshot.count:
        return ["the collection holds no images; add some with `cbir index FOLDER`"]
    notices += empty_range(filters)
    if list(filters) == ["under"] and not np.any(search.allowed) and meaning.is_plain:
        folders = ", ".join(filters["under"])
        notices.append(f"no indexed image lies under {folders}; check it, or use `in_folder=`")
    if method.space and (lacking := snapshot.lacking(search.column)):
        notices.append(
            f"{lacking} of {snapshot.count} images are left out, since they are not yet described "
            f"for `{method.name}`; `cbir index` goes on with them"
        )
    if WORDS in method.spaces and (query.text or search.request["box"]):
        notices += pending_regions(snapshot)
    shown = (
        query.text and WORDS in method.spaces and not (meaning.notices and not len(ranking.rows))
    )
    if shown and not np.any(ranking.fields.get("likely")):
        nearest = "; these are only the nearest" if len(ranking.rows) else ""
        notices.append(f'no image is likely to show "{query.text}"{nearest}')
    return notices + notices_on(meaning, search, ranking)
