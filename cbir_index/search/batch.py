"""Many searches with the same options: filtered once, ranked on all cores, and logged together."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from cbir_index.arguments import as_list
from cbir_index.arrays import Mask
from cbir_index.errors import ImageError, NotFoundError, UsageError
from cbir_index.media.find import scan_folders
from cbir_index.media.source import absolute
from cbir_index.records import Results
from cbir_index.search.methods import require_described
from cbir_index.search.request import Request, check_request
from cbir_index.search.results import SearchResult, results_html
from cbir_index.search.service import Answer, PreparedSearch, Searching
from cbir_index.search.similarity import look_up_together, nearest
from cbir_index.store.store import Store
from cbir_index.workers.pools import PROCESSES_FROM, core_count, local_pool, map_batches, thread_map

_Numbered: TypeAlias = tuple[int, Request]  # a query's place, and its request

_OWN_FAULTS = (ImageError, NotFoundError, UsageError)
_AT_ONCE = 64  # queries that go through each step together, while its data are in the CPU's cache
_SCANNED_TOGETHER_FROM = 8
_LOGGED_AT_ONCE = 128  # so that no other writer waits long, and little is left for the end
_reopened: dict[bytes, Searching] = {}  # in a worker process, which ends with its batch


@dataclass(frozen=True)
class _BatchSearch:
    method: str
    allowed: Mask | None
    generation: int  # of the snapshot whose rows those are
    open: Callable[[], Searching]
    token: bytes

    def in_worker(self, queries: Sequence[_Numbered]) -> dict[int, Answer]:
        if self.token not in _reopened:
            _reopened.clear()
            _reopened[self.token] = self.open()
        return self.answer(_reopened[self.token], queries, map)

    def answer(
        self, searching: Searching, queries: Sequence[_Numbered], mapper: Callable[..., Any]
    ) -> dict[int, Answer]:
        """`mapper` runs the step that decodes and describes the queries."""
        started = time.perf_counter()
        snapshot, marks = searching.store.snapshot(), searching.store.feedback()
        narrowed = (self.allowed, None) if snapshot.manifest.generation == self.generation else None

        def prepare(request: Request) -> PreparedSearch | Answer:
            try:
                if not (request["images"] or request["text"] or request["vector"] is not None):
                    raise UsageError("the query is empty; give an image")
                check_request(request)
                return searching.prepare(snapshot, request, marks, narrowed=narrowed)
            except _OWN_FAULTS as error:
                return self.failure(request, str(error))

        numbers, requests = zip(*queries, strict=True)
        answers = dict(zip(numbers, mapper(prepare, requests), strict=True))
        ready = {x: each for x, each in answers.items() if isinstance(each, PreparedSearch)}
        searches, ranked = [each.search for each in ready.values()], {}
        by_nearness = all(each.method.stages[0] is nearest for each in ready.values())
        if by_nearness and len(ready) >= _SCANNED_TOGETHER_FROM:
            searches = look_up_together(searches)
        for (number, each), search in zip(ready.items(), searches, strict=True):
            try:
                ranked[number] = each, each.method.rank(search)
            except ImageError as error:  # `copies` reads the query's pixels only now.
                answers[number] = self.failure(search.request, str(error))
        found = searching.answers([*ranked.values()], marks, started)
        return answers | dict(zip(ranked, found, strict=True))

    def failure(self, request: Request, error: str) -> Answer:
        paths = [_path_name(x) for x in request["images"] if isinstance(x, str | os.PathLike)]
        name = " + ".join(paths or as_list(request["text"])) or "<image>"
        return SearchResult(None, self.method, [], [], name, error), None


def search_each(
    searching: Searching, request: Request, reopen: Callable[[], Searching]
) -> Results[SearchResult]:
    """Search for each image, or without any, for each phrase. `reopen` goes to other processes."""
    if request["refine"] is not None or request["vector"] is not None:
        raise UsageError("`search_many` is given its queries; leave out `refine=` or the vector")
    check_request(request | {"images": [b""]})  # The options must suit one image.
    store, notices = searching.store, searching.begin(request)
    requests = [_asking(request, each) for each in _expanded(store, request["images"], notices)]
    if not request["images"]:
        requests = [request | {"text": each} for each in as_list(request["text"])]
    snapshot, queries = store.snapshot(), list(enumerate(requests))
    require_described(snapshot, method := searching.method(snapshot, request))
    allowed, generation = searching.narrow(snapshot, request)[0], snapshot.manifest.generation
    batch = _BatchSearch(method.name, allowed, generation, reopen, os.urandom(8))
    results = Results[SearchResult]([], notices, results_html)
    waiting: dict[int, Answer] = {}
    for answers in _answers(batch, searching, queries):
        waiting |= answers
        store.progress("Searching", len(results) + len(waiting), len(queries))
        if len(waiting) >= _LOGGED_AT_ONCE:
            results += _logged_in_order(store, waiting, len(results))
    results += _logged_in_order(store, waiting, len(results))
    return results


def _expanded(store: Store, queries: Sequence[Any], notices: list[str]) -> Iterator[Any]:
    """A folder stands for every image under it."""
    for query in queries:
        if isinstance(query, str | os.PathLike) and os.path.isdir(os.path.expanduser(query)):
            scan = scan_folders([absolute(query)], avoid=store.folder)
            notices += [f"{path} {reason}" for path, reason in scan.unseen.items()]
            if not scan.files:
                notices.append(f"there is no image under {query}")
            yield from sorted(scan.files)
        else:
            yield query


def _answers(
    batch: _BatchSearch, searching: Searching, queries: list[_Numbered]
) -> Iterator[dict[int, Answer]]:
    if len(queries) < PROCESSES_FROM or core_count() == 1:
        # Threads speed up decoding and models, but not ranking.
        for start in range(0, len(queries), _AT_ONCE):
            yield batch.answer(searching, queries[start : start + _AT_ONCE], thread_map)
        return
    crashed: list[_Numbered] = []
    with local_pool(len(queries)) as pool:
        for _, answers in map_batches(pool, batch.in_worker, queries, crashed=crashed.append):
            yield answers
    yield {number: batch.failure(query, "it crashed the decoder") for number, query in crashed}


def _logged_in_order(store: Store, waiting: dict[int, Answer], first: int) -> list[SearchResult]:
    """Take out the answers from `first` up to a gap, and give them their ids."""
    answers: list[Answer] = []
    while first + len(answers) in waiting:
        answers.append(waiting.pop(first + len(answers)))
    searches = [logged for _, logged in answers if logged]
    ids = iter(store.log.record_all(searches) if searches else ())
    return [replace(each, search_id=str(next(ids))) if logged else each for each, logged in answers]


def _asking(request: Request, query: Any) -> Request:
    if isinstance(query, np.ndarray) and query.ndim == 1 and query.dtype.kind == "f":
        return request | {"images": (), "vector": query}
    return request | {"images": as_list(query)}


def _path_name(path: str | os.PathLike[str]) -> str:
    try:
        return absolute(path)
    except UsageError:
        return os.fspath(path)
