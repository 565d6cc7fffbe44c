"""From a request to a result. Searches and the replay both plan and rank here."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Mask, distinct
from cbir_index.errors import UsageError
from cbir_index.media.source import ImageSource, content_hash
from cbir_index.records import Box, SearchResult
from cbir_index.search.filters import Filters, LabelScores
from cbir_index.search.hits import HIT_FIELDS, AttachedTo, hits_of_all
from cbir_index.search.listing import BY_DATE, by_labels
from cbir_index.search.methods import Methods, require_described
from cbir_index.search.query import (
    Query,
    describe_query,
    image_of_row,
    load_query,
    save_query,
    vector_query,
)
from cbir_index.search.request import Request, shape_rule
from cbir_index.search.scope import Ranking, Scope
from cbir_index.search.stage import Method, Search
from cbir_index.search.terms import describe_terms, no_words
from cbir_index.spaces.classic import CLASSIC
from cbir_index.spaces.words import WORDS
from cbir_index.store.feedback import Feedback
from cbir_index.store.log import HIT, LoggedSearch
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.text import encodable

COPIES = "copies"
HTTP = "http"  # the source of the web page, where several images always mean one query
_ONE_QUERY = "the {} images are one query; --each, or `search_many`, makes a query of each"


class Plan(NamedTuple):
    request: Request  # with all that it takes from the search that it refines
    method: Method
    query: Query  # as it was asked; that of `search` may have gained examples
    search: Search
    refined: LoggedSearch | None


class Searching:
    def __init__(
        self,
        store: Store,
        methods: Methods,
        source: str,
        label_scores: LabelScores,
        find_copies: Callable[[Scope, ImageSource, Box | None], Ranking],
        attached: AttachedTo,
    ) -> None:
        self.methods, self.store, self._source = methods, store, source
        self._label_scores, self._find_copies = label_scores, find_copies
        self._attached = attached

    def check(self, request: Request, *, each: bool, before_indexing: bool) -> None:
        request.check_batch() if each else request.check()
        if request.method:
            self.methods.check(request.method)
        worded = before_indexing and request.wording
        if worded and not (self.store.exists() and self.store.manifest().words):
            raise no_words(request.filters.under[0])
        for source in request.images if before_indexing and not each else ():
            if not isinstance(source, int):  # A mistyped query should fail before a long run.
                content_hash(source)

    def search(self, request: Request, notices: list[str]) -> SearchResult:
        started = time.perf_counter()
        snapshot, marks = self.store.snapshot(), self.store.feedback()
        plan = self.plan(snapshot, request, marks)
        ranking = plan.method.rank(plan.search)
        [result], search_id = self.results([(plan, ranking)], marks), None
        if request.record:
            logged = self.logged(plan, ranking, time.perf_counter() - started)
            search_id = str(self.store.log.record(logged))
        if len(request.images) > 1 and self._source != HTTP:
            notices = [*notices, _ONE_QUERY.format(len(request.images))]
        return replace(result, search_id=search_id, notices=notices + result.notices)

    def results(
        self, ranked: Sequence[tuple[Plan, Ranking]], marks: Feedback
    ) -> list[SearchResult]:
        hits = hits_of_all([(plan.search, each) for plan, each in ranked], marks, self._attached)
        return [
            SearchResult(None, plan.method.name, next(hits), _notices(plan, each), _name(plan))
            for plan, each in ranked
        ]

    def prepare(self, snapshot: Snapshot, request: Request) -> tuple[str, Mask | None]:
        """What the queries of a batch share: the method's name, and the files that may be hits."""
        method = self.methods.ready(snapshot, _method_name(request))
        allowed = request.filters.narrow(self.store, snapshot, self._label_scores)[0]
        return COPIES if request.copies else method.name, allowed

    def plan(
        self,
        snapshot: Snapshot,
        request: Request,
        marks: Feedback,
        query: Query | None = None,
        narrowed: tuple[Mask | None, Floats | None] | None = None,
    ) -> Plan:
        lineage = [] if request.refine is None else list(self.store.log.lineage(request.refine))
        if lineage:
            request = request.continuing(lineage[0], list(self.methods.by_name))
        method = self.methods.choose(snapshot, _method_name(request))
        if request.images or request.wording or request.vector is not None:
            require_described(snapshot, method)
        if query is None:
            query = _query(snapshot, request, lineage, method.space)
        _check_words(request, query, method)
        if query.is_empty:
            query = query._replace(labels=request.filters.has)
        allowed, label_scores = narrowed or request.filters.narrow(
            self.store, snapshot, self._label_scores
        )
        search = Search(
            snapshot,
            int(request.k),
            allowed,
            query.own_rows(snapshot),
            request.exhaustive,
            marks if request.feedback else None,
            query=query,
            rule=shape_rule(request.shape, request.min_shape),
            min_similarity=request.filters.min_similarity,
            only_likely=bool(request.filters.only_likely),
            companions=bool(request.filters.companions or request.copies),
        )
        if lineage:
            _refine(search, method, marks, lineage)
        if request.copies:
            method = self._copies(request, query)
        elif search.query.is_empty:
            method = BY_DATE if label_scores is None else by_labels(label_scores)
        else:
            require_described(snapshot, method)
        return Plan(request, method, query, search, lineage[0] if lineage else None)

    def again(self, snapshot: Snapshot, logged: LoggedSearch, k: int) -> tuple[Ranking, Ranking]:
        """A logged search on today's images: without marks, and with those that came before it."""
        request = Request(k=k, refine=logged.refines).continuing(logged, list(self.methods.by_name))
        query = load_query(snapshot, logged.details, self.methods.by_name[logged.method].space)
        marks = self.store.feedback(before=logged)
        narrowed = request.filters.narrow(self.store, snapshot, self._label_scores)

        def ranked(feedback: bool) -> Ranking:
            plan = self.plan(snapshot, request._replace(feedback=feedback), marks, query, narrowed)
            return plan.method.rank(plan.search)

        return ranked(False), ranked(True)

    def _copies(self, request: Request, query: Query) -> Method:
        [given] = request.images
        source = query.images[0].path or "" if isinstance(given, int | np.integer) else given
        return Method(
            COPIES, "", [lambda search, _: self._find_copies(search, source, request.box)]
        )

    def logged(self, plan: Plan, ranking: Ranking, seconds: float) -> LoggedSearch:
        request, method, query, search, refined = plan
        entries, hits = search.snapshot.entries(ranking.rows), np.empty(len(ranking.rows), HIT)
        hits["image_id"], hits["hash"] = entries["image_id"], entries["hash"]
        hits["score"], hits["at"] = ranking.scores, entries["at"]
        # Where the query's neighbours are not known, its marks serve it alone.
        profile = (search.query is query and search.profile) or [(query.key, 1.0)]
        shown = {name: ranking.fields[name].tolist() for name in HIT_FIELDS & ranking.fields.keys()}
        return LoggedSearch(
            search_id=None,
            visit=refined and (refined.visit or refined.search_id),
            refines=refined and refined.search_id,
            at=time.time(),
            source=self._source,
            method=method.name,
            query=encodable(_name(plan)),
            query_hash=query.content_hash,
            text=query.text,
            k=search.k,
            latency_ms=round(1000 * seconds, 3),
            feedback=request.feedback,
            filters=request.filters.given(),
            hits=hits,
            details=save_query(query) | {"rule": search.rule, "profile": profile, "fields": shown},
        )


def _name(plan: Plan) -> str:
    return " + ".join(plan.query.names + [f"has:{each}" for each in plan.request.filters.has])


def _query(snapshot: Snapshot, request: Request, lineage: list[LoggedSearch], space: str) -> Query:
    if lineage:
        return load_query(snapshot, lineage[0].details, space)
    if request.vector is not None and snapshot.count:
        return vector_query(snapshot, request.vector, space)
    query = describe_query(snapshot, request.images, space, request.box)
    return query._replace(terms=describe_terms(snapshot, request.wording))


def _method_name(request: Request) -> str | None:
    return CLASSIC if request.copies else request.method or (WORDS if request.wording else None)


def _check_words(request: Request, query: Query, method: Method) -> None:
    if query.terms and method.space != WORDS:
        raise UsageError(f"`{method.name}` takes no words or sketch; leave out --method")
    if request.filters.only_likely and not query.text:
        raise UsageError("--only-likely needs words to judge by; give some with --text")


def _refine(search: Search, method: Method, marks: Feedback, lineage: list[LoggedSearch]) -> None:
    """Rejected hits leave. Selected ones join the query where the method would not use them."""
    snapshot, space = search.snapshot, search.snapshot.spaces[method.space]
    members = marks.of_searches(np.array([each.search_id for each in lineage]))
    members = members[members["image_id"] > 0]
    members = members[np.argsort(-members["search"], kind="stable")]
    latest = members[np.unique(members["key"], return_index=True)[1]]
    rejected = snapshot.find(latest["key"][latest["weight"] < 0])[1]
    search.left_out = distinct(search.left_out, rejected)
    if space.metric != "cosine" or search.query.is_empty:
        selected = snapshot.find_in(space.column, latest["key"][latest["weight"] > 0])[1]
        if examples := [image_of_row(snapshot, row) for row in selected]:
            search.query = search.query._replace(images=[*search.query.images, *examples])


def _notices(plan: Plan, ranking: Ranking) -> list[str]:
    snapshot, filters, method = plan.search.snapshot, plan.request.filters, plan.method
    notices = []
    if waiting := snapshot.manifest.waiting:
        notices.append(
            f"searched the {snapshot.count} of {snapshot.count + waiting} images that are indexed "
            "so far; `cbir index` goes on with the rest"
        )
    elif not snapshot.count:
        return ["the collection holds no images; add some with `cbir index FOLDER`"]
    if filters == Filters(filters.under) and filters.under and not np.any(plan.search.allowed):
        notices.append(
            f"no indexed image lies under {', '.join(filters.under)}; check it, or use --in"
        )
    if method.space and (lacking := snapshot.lacking(plan.search.column)):
        notices.append(
            f"{lacking} of {snapshot.count} images are left out, since they are not yet described "
            f"for `{method.name}`; `cbir index` goes on with them"
        )
    if plan.query.text and not np.any(ranking.fields.get("likely")):
        nearest = "; these are only the nearest" if len(ranking.rows) else ""
        notices.append(f'no image is likely to show "{plan.query.text}"{nearest}')
    return notices
