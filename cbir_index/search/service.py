"""`search` and `search_many`."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cbir_index.arguments import as_list
from cbir_index.arrays import Floats, Mask
from cbir_index.errors import UsageError
from cbir_index.formulas.retrieval import MIN_SHAPE
from cbir_index.media.source import ImageSource, PathLike, absolute, content_hash
from cbir_index.records import Box, SearchResult
from cbir_index.search.hits import make_hits
from cbir_index.search.methods import by_scores, choose_method, own_profile, rank
from cbir_index.search.query import describe_query, load_query
from cbir_index.search.refine import with_marks
from cbir_index.search.request import Filters, Request, check_k, search_event, shape_rule
from cbir_index.search.scope import Scope
from cbir_index.spaces.spaces import LEARNED
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.store import Store

MEANING, COPIES = "meaning", "copies"  # the methods logged for `has` alone, and for `copies`
_SUBQUERY = re.compile(r"\b(select|from|table|pivot|unpivot|summarize|describe)\b", re.IGNORECASE)


class Searching:
    def __init__(
        self, store: Store, source: str, index: Any, label_scores: Any, copies: Any
    ) -> None:
        self._store, self._source, self.index = store, source, index
        self._label_scores, self._copies = label_scores, copies

    def search(
        self,
        images: ImageSource | Sequence[ImageSource] | None = None,
        k: int = 20,
        *,
        method: str | None = None,
        box: Box | None = None,
        in_folder: PathLike | None = None,
        under: PathLike | Sequence[PathLike] | None = None,
        where: str | None = None,
        has: str | Sequence[str] | None = None,
        shape: str = "matched",
        min_shape: float = MIN_SHAPE,
        exhaustive: bool = False,
        copies: bool = False,
        refine: str | None = None,
        feedback: bool = True,
        record: bool = True,
    ) -> SearchResult:
        store, sources = self._store, as_list(images)
        if in_folder is not None and under:
            raise UsageError("--in already limits the search to its folder; leave out --under")
        filters = Filters(
            [absolute(each) for each in as_list(under or in_folder)], where, as_list(has)
        )
        request = Request(check_k(k), method, shape_rule(shape, min_shape), filters, refine)
        request.check(len(sources), boxed=box is not None, copies=copies)
        notices = [] if in_folder is None else self._index_first(in_folder, sources)
        started = time.perf_counter()
        snapshot, clicks = store.snapshot(), store.feedback()
        if lineage := list(store.journal.lineage(refine)):
            request = request.continuing(*lineage[0])
        method = choose_method(snapshot, request.method)
        learned = method == LEARNED and not copies
        if lineage:
            query = load_query(snapshot, lineage[0][1]["images"], learned=learned)
        else:
            query = describe_query(snapshot, sources, box=box, learned=learned)

        allowed, label_scores = self._narrow(snapshot, request.filters)
        own_rows, asked = query.own_rows(snapshot), query
        scope = Scope(
            snapshot, request.k, allowed, own_rows, exhaustive, clicks if feedback else None
        )
        if lineage:
            marks = clicks.of_searches(np.array([int(each) for each, _ in lineage]))
            scope, asked = with_marks(scope, query, marks, method)
        profile = own_profile(query)
        extras: list[dict[str, Any]] = []
        if copies:
            method, (ranking, extras) = COPIES, self._copies(scope, sources[0], box)
        elif asked.images:
            ranking, profile = rank(scope, asked, method, request.rule)
        else:
            assert label_scores is not None
            method, ranking = MEANING, by_scores(scope, label_scores)
        hits = make_hits(scope, query, ranking, request.rule, clicks)
        hits[: len(extras)] = [
            replace(hit, **extra) for hit, extra in zip(hits, extras, strict=False)
        ]

        search_id = None
        if record:
            event = search_event(
                request._replace(method=method),
                query,
                ranking,
                profile if asked is query else own_profile(query),
                snapshot=snapshot,
                source=self._source,
                seconds=time.perf_counter() - started,
            )
            search_id = store.record_search(event)
        return SearchResult(search_id, method, hits, notices + _notices(scope, request.filters))

    def _index_first(self, folder: PathLike, sources: list[ImageSource]) -> list[str]:
        for source in sources:  # A mistyped query should fail before a long run, not after.
            content_hash(source)
        return self.index(folder).messages()

    def _narrow(self, snapshot: Snapshot, filters: Filters) -> tuple[Mask | None, Floats | None]:
        """The rows that pass the filters, and with `has`, every row's score for those labels."""
        masks, scores = [], None
        if filters.under:
            masks.append(snapshot.at_or_under(snapshot.manifest.reach(filters.under)))
        if filters.where:
            from cbir_index.store.user_sql import matching_ids

            # Only a subquery can see the log, so any other condition needs no fold.
            with self._store.reading(journal=bool(_SUBQUERY.search(filters.where))) as connection:
                masks.append(snapshot.with_ids(matching_ids(connection, filters.where)))
        if filters.has:
            scores = self._label_scores(snapshot, filters.has)
            masks.append(snapshot.live & ~np.isnan(scores))
        return np.logical_and.reduce(masks) if masks else None, scores


def _notices(scope: Scope, filters: Filters) -> list[str]:
    snapshot = scope.snapshot
    if not snapshot.count:
        return ["the collection holds no images; add some with `cbir index FOLDER`"]
    if filters.under and not (filters.where or filters.has or np.any(scope.allowed)):
        return [f"no indexed image lies under {', '.join(filters.under)}; check it, or use --in"]
    if missing := snapshot.manifest.unembedded:
        return [f"the model has not yet described {missing} images; `cbir index` goes on with them"]
    return []
