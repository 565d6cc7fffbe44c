"""Many searches with the same options: filtered once, ranked on all cores, and logged together."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from cbir_index.arguments import as_list
from cbir_index.arrays import Mask
from cbir_index.errors import CbirError, ImageError, NotFoundError, UsageError
from cbir_index.media.find import scan_folders
from cbir_index.media.source import absolute
from cbir_index.records import Results, SearchResult, searches_html
from cbir_index.search.request import Request
from cbir_index.search.service import Plan, Searching
from cbir_index.search.similarity import look_up_together, nearest
from cbir_index.store.log import LoggedSearch
from cbir_index.store.store import Store
from cbir_index.workers.pools import PROCESSES_FROM, core_count, local_pool, map_batches

_Numbered: TypeAlias = tuple[int, Any]  # a query's place, and its image, images or vector
_Answer: TypeAlias = tuple[SearchResult, LoggedSearch | None]

_OWN_FAULTS = (ImageError, NotFoundError, UsageError)
_AT_ONCE = 64  # queries that go through each step together, while its data are in the CPU's cache
_SCANNED_TOGETHER_FROM = 8
_LOGGED_AT_ONCE = 128  # so that no other writer waits long, and little is left for the end
_reopened: dict[bytes, Searching] = {}  # in a worker process, which ends with its batch


@dataclass(frozen=True)
class _Phrase:
    text: str


@dataclass(frozen=True)
class _Job:
    request: Request
    method: str
    allowed: Mask | None
    generation: int  # of the snapshot whose rows those are
    open: Callable[[], Searching]
    token: bytes

    def in_worker(self, queries: Sequence[_Numbered]) -> dict[int, _Answer]:
        if self.token not in _reopened:
            _reopened.clear()
            _reopened[self.token] = self.open()
        return self.answer(_reopened[self.token], queries, map)

    def answer(
        self, searching: Searching, queries: Sequence[_Numbered], mapper: Callable[..., Any]
    ) -> dict[int, _Answer]:
        """`mapper` runs the step that decodes and describes the queries."""
        started = time.perf_counter()
        snapshot, marks = searching.store.snapshot(), searching.store.feedback()
        narrowed = (self.allowed, None) if snapshot.manifest.generation == self.generation else None

        def planned(query: Any) -> Plan | CbirError:
            try:
                request = _asking(self.request, query)
                request.check()
                return searching.plan(snapshot, request, marks, narrowed=narrowed)
            except _OWN_FAULTS as error:
                return error

        answers, plans = {}, {}
        outcomes = mapper(planned, [query for _, query in queries])
        for (number, query), plan in zip(queries, outcomes, strict=True):
            if isinstance(plan, CbirError):
                answers[number] = self.failure(query, str(plan))
            else:
                plans[number] = plan
        _scan_together(list(plans.values()))
        ranked = {}
        for number, query in queries:
            try:
                if plan := plans.get(number):
                    ranked[number] = plan, plan.method.rank(plan.search)
            except ImageError as error:  # `copies` reads the query's pixels only now.
                answers[number] = self.failure(query, str(error))
        results = searching.results(list(ranked.values()), marks)
        seconds = (time.perf_counter() - started) / len(queries)
        for (number, each), result in zip(ranked.items(), results, strict=True):
            answers[number] = (
                result,
                searching.logged(*each, seconds) if self.request.record else None,
            )
        return answers

    def failure(self, query: Any, error: str) -> _Answer:
        paths = [each for each in as_list(query) if isinstance(each, str | os.PathLike)]
        name = " + ".join(map(_path_name, paths)) or getattr(query, "text", "<image>")
        return SearchResult(None, self.method, [], [], name, error), None


def search_each(
    searching: Searching, request: Request, notices: list[str], reopen: Callable[[], Searching]
) -> Results[SearchResult]:
    """Each image is a query, or without any, each phrase. `reopen` goes to other processes."""
    store = searching.store
    phrases = () if request.images else map(_Phrase, request.wording.texts)
    queries = list(enumerate([*_expanded(store, request.images, notices), *phrases]))
    snapshot = store.snapshot()
    method, allowed = searching.prepare(snapshot, request)
    request = request._replace(images=())
    job = _Job(request, method, allowed, snapshot.manifest.generation, reopen, os.urandom(8))
    results = Results([], notices, searches_html)
    waiting: dict[int, _Answer] = {}
    for answers in _answers(job, searching, queries):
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
    job: _Job, searching: Searching, queries: list[_Numbered]
) -> Iterator[dict[int, _Answer]]:
    if len(queries) < PROCESSES_FROM or core_count() == 1:
        # Threads speed up decoding and models, but not ranking.
        with ThreadPoolExecutor(core_count()) as threads:
            for start in range(0, len(queries), _AT_ONCE):
                yield job.answer(searching, queries[start : start + _AT_ONCE], threads.map)
        return
    crashed: list[_Numbered] = []
    with local_pool(len(queries)) as pool:
        for _, answers in map_batches(pool, job.in_worker, queries, crashed=crashed.append):
            yield answers
    yield {number: job.failure(query, "it crashed the decoder") for number, query in crashed}


def _scan_together(plans: list[Plan]) -> None:
    plain = [
        plan
        for plan in plans
        if plan.method.stages[0] is nearest
        and len(plan.query.images) == 1
        and not plan.search.exhaustive
    ]
    if len(plain) >= _SCANNED_TOGETHER_FROM:
        look_up_together([plan.search for plan in plain], plain[0].method.space)


def _logged_in_order(store: Store, waiting: dict[int, _Answer], first: int) -> list[SearchResult]:
    """Take out the answers from `first` up to a gap, and give them their ids."""
    answers: list[_Answer] = []
    while first + len(answers) in waiting:
        answers.append(waiting.pop(first + len(answers)))
    searches = [logged for _, logged in answers if logged]
    ids = iter(store.log.record_all(searches) if searches else ())
    return [replace(each, search_id=str(next(ids))) if logged else each for each, logged in answers]


def _asking(request: Request, query: Any) -> Request:
    if isinstance(query, _Phrase):
        return request._replace(wording=request.wording._replace(texts=[query.text]))
    if isinstance(query, np.ndarray) and query.ndim == 1 and query.dtype.kind == "f":
        return request._replace(vector=query)
    if not (images := as_list(query)):
        raise UsageError("the query is empty; give an image")
    return request._replace(images=images)


def _path_name(path: str | os.PathLike[str]) -> str:
    try:
        return absolute(path)
    except UsageError:
        return os.fspath(path)
