"""`search` and `search_many`."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cbir_index.api.base import as_list
from cbir_index.api.teaching import Teaching
from cbir_index.arrays import Array, Floats, Mask
from cbir_index.descriptors.spaces import LEARNED
from cbir_index.errors import UsageError
from cbir_index.formulas.retrieval import MIN_SHAPE
from cbir_index.images.source import ImageSource, PathLike, absolute
from cbir_index.ranking.evidence import Profile
from cbir_index.ranking.hits import make_hits
from cbir_index.ranking.methods import FORMULA_METHODS, choose_method, rank
from cbir_index.ranking.query import Query, describe_query, image_of_row, load_query, save_query
from cbir_index.ranking.request import Filters, check_k, shape_rule
from cbir_index.ranking.scope import Ranking, Scope
from cbir_index.records import Box, SearchResult
from cbir_index.store.entries import content_key
from cbir_index.store.journal import SEARCH
from cbir_index.store.snapshot import Snapshot

MEANING, COPIES = "meaning", "copies"  # the methods logged for `has` alone, and for `copies`


class Searching(Teaching):
    def search(
        self,
        images: ImageSource | Sequence[ImageSource] | None = None,
        k: int = 20,
        *,
        method: str | None = None,
        box: Box | None = None,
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
        """The k images most like one image or several.

        `under`, `where` and `has` narrow the search, and `has` also works alone. `refine` repeats
        an earlier search with what was marked on it. `feedback=False` ranks as if nothing had been
        clicked, and `record=False` leaves no trace.
        """
        started = time.perf_counter()
        k, rule, sources = check_k(k), shape_rule(shape, min_shape), as_list(images)
        filters = Filters([absolute(each) for each in as_list(under)], where, as_list(has))
        _check_combination(sources, filters, box=box, refine=refine, copies=copies, method=method)
        snapshot, clicks = self._store.snapshot(), self._store.feedback()
        if refine is not None:
            refine, earlier = self._store.journal.search(refine)
            filters = Filters(
                *(new or old for new, old in zip(filters, earlier["filters"], strict=True))
            )
            method = method or (
                earlier["method"] if earlier["method"] not in (MEANING, COPIES) else None
            )
        method = choose_method(snapshot, method)
        learned = method == LEARNED and not copies
        if refine is None:
            query = describe_query(snapshot, sources, box=box, learned=learned)
        else:
            query = load_query(snapshot, earlier["images"], learned=learned)

        allowed, label_scores = self._narrow(snapshot, filters)
        scope = Scope(
            snapshot, k, allowed, query.own_rows(snapshot), exhaustive, clicks if feedback else None
        )
        asked = query
        if refine is not None:
            chain = sorted(int(each) for each, _ in self._store.journal.lineage(refine))
            scope, asked = _with_marks(scope, query, clicks.of_searches(np.array(chain)), method)
        profile: Profile = [(content_key(query.content_hash), 1.0)]
        extras: list[dict[str, Any]] = []
        if copies:
            from cbir_index.copies.search import find_copies

            method = COPIES
            ranking, extras = find_copies(scope, sources[0], box)
        elif asked.images:
            ranking, profile = rank(scope, asked, method, rule)
        else:
            assert allowed is not None and label_scores is not None
            method, rows = MEANING, np.flatnonzero(allowed)
            rows = rows[scope.admits(rows)]
            ranking = Ranking(rows, label_scores[rows]).best_first(snapshot).take(slice(k))
        hits = make_hits(scope, query, ranking, rule, clicks)
        if extras:
            hits = [replace(hit, **extra) for hit, extra in zip(hits, extras, strict=True)]

        search_id = None
        if record:
            names = [image.path or "<image>" for image in query.images]
            search_id = self._store.record_search(
                {
                    "type": SEARCH,
                    "source": self._source,
                    "at": time.time(),
                    "method": method,
                    "query": " + ".join(names + [f"has:{each}" for each in filters.has]),
                    "query_hash": query.content_hash,
                    "k": k,
                    "latency_ms": round(1000 * (time.perf_counter() - started), 3),
                    "refines": refine,
                    "filters": filters,
                    "rule": rule,
                    "images": save_query(query),
                    "profile": profile,
                    "ids": [hit.image_id for hit in hits],
                    "hashes": snapshot.entries(ranking.rows)["hash"].astype(str).tolist(),
                    "scores": ranking.scores.tolist(),
                }
            )
        return SearchResult(search_id, method, hits, _notices(snapshot))

    def search_many(
        self, queries: Iterable[ImageSource | Sequence[ImageSource]], k: int = 20, **options: Any
    ) -> list[SearchResult]:
        """One result for each query, in order. The options are those of `search`."""
        return [self.search(query, k, **options) for query in queries]

    def _narrow(self, snapshot: Snapshot, filters: Filters) -> tuple[Mask | None, Floats | None]:
        """The rows that pass the filters, and with `has`, every row's score for those labels."""
        masks, scores = [], None
        if filters.under:
            masks.append(snapshot.at_or_under(filters.under))
        if filters.where:
            from cbir_index.store.user_sql import matching_ids

            with self._store.reading() as connection:
                masks.append(snapshot.with_ids(matching_ids(connection, filters.where)))
        if filters.has:
            scores = self._label_scores(snapshot, filters.has)
            masks.append(snapshot.live & ~np.isnan(scores))
        return np.logical_and.reduce(masks) if masks else None, scores


def _check_combination(
    sources: list[ImageSource],
    filters: Filters,
    *,
    box: Box | None,
    refine: str | None,
    copies: bool,
    method: str | None,
) -> None:
    if refine is not None and sources:
        raise UsageError("a refined search reuses its query; give no image with it")
    if refine is None and not sources and not filters.has:
        raise UsageError("give an image to search for, a label with --has, or a search to --refine")
    if (box is not None or copies) and len(sources) != 1:
        raise UsageError("--box and --copies need exactly one query image")
    if copies and method:
        raise UsageError("--copies verifies geometrically and takes no --method")


def _with_marks(scope: Scope, query: Query, members: Array, method: str) -> tuple[Scope, Query]:
    """Rejected hits leave. Selected ones join the query of a method that ignores feedback."""
    snapshot, marks = scope.snapshot, members[members["image_id"] > 0]
    marks = marks[np.argsort(-marks["search"], kind="stable")]
    marks = marks[np.unique(marks["key"], return_index=True)[1]]  # the latest on each image
    rejected = snapshot.find(marks["key"][marks["weight"] < 0])[1]
    scope = scope._replace(left_out=np.union1d(scope.left_out, rejected))
    if method in FORMULA_METHODS or not query.images:
        selected = snapshot.find(marks["key"][marks["weight"] > 0])[1]
        examples = [image_of_row(snapshot, row, learned=method == LEARNED) for row in selected]
        query = Query([*query.images, *examples])
    return scope, query


def _notices(snapshot: Snapshot) -> list[str]:
    if not snapshot.count:
        return ["the collection holds no images; add some with `cbir index FOLDER`"]
    if missing := snapshot.manifest.unembedded:
        return [f"the model has not yet described {missing} images; `cbir index` goes on with them"]
    return []
