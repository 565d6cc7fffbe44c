"""Marking and opening the hits of recorded searches."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

import numpy as np

from cbir_index.arguments import as_list
from cbir_index.arrays import Ints
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.limits import MAX_K
from cbir_index.media.source import PathLike, absolute
from cbir_index.records import Judgment
from cbir_index.search.results import Hit
from cbir_index.store.index.entries import content_key
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.state.log import LoggedSearch
from cbir_index.store.store import Store
from cbir_index.text import composed, encodable

OneHit: TypeAlias = Hit | PathLike | int
Hits: TypeAlias = OneHit | Sequence[OneHit]
Ranks: TypeAlias = str | int | Iterable[int]  # As text, they are written like "1-5,9".

_RANKS = re.compile(r"[0-9]{1,9}([-–][0-9]{1,9})?(,[0-9]{1,9}([-–][0-9]{1,9})?)*")


@dataclass(frozen=True)
class Mark:
    """`search_id` and `rank` tell where the mark was made."""

    search_id: str
    rank: int
    image_id: int
    relevant: bool
    content_hash: str
    at: float | None  # seconds into a video: the frame that was marked


def mark(
    store: Store, search_id: str | None, hits: Sequence[Hits], *, relevant: bool, undo: bool
) -> list[Judgment]:
    given = (hit for each in hits for hit in as_list(cast(Any, each)))
    named = [x for hit in given for x in (_ranks(hit) if _are_ranks(hit) else [hit])]
    search, paths, places = _find(store, search_id, named)
    marks, ids = (
        store.log.mark(search, places, relevant=relevant, undo=undo),
        search.hits["image_id"],
    )
    return [Judgment(str(search.search_id), at + 1, paths[at], marks.get(ids[at])) for at in places]


def note_opening(store: Store, search_id: str | None, hit: OneHit) -> None:
    search, _, [place] = _find(store, search_id, [hit])
    store.log.open(search, place)


def marks_on_query(store: Store, search_id: str) -> list[Mark]:
    """The latest on each content stands, as it does in a search."""
    return list(dict(_all_marks(store, search_id)).values())


def unmark(store: Store, search_id: str, image_id: int) -> None:
    marks = _all_marks(store, search_id)
    contents = {digest for digest, each in marks if each.image_id == image_id}
    for each in (each for digest, each in marks if digest in contents):
        search = store.log.search(each.search_id)
        store.log.mark(search, [each.rank - 1], relevant=each.relevant, undo=True)


def current_rows(snapshot: Snapshot, search: LoggedSearch) -> Ints:
    """Where each hit is now: the same image if still indexed, one with its content, or -1."""
    owners, rows = snapshot.find([content_key(each or "0") for each in search.hits["hash"]])
    order = np.argsort(snapshot.entries(rows)["image_id"] == search.hits["image_id"][owners])
    found = np.full(len(search.hits), -1)
    found[owners[order]] = rows[order]
    return found


def hit_rows(
    store: Store, snapshot: Snapshot, search_id: str, ranks: Ranks | None
) -> tuple[Ints, list[int]]:
    """The rows of the hits at some ranks or of all, edited or not; and the ranks that have left."""
    search = store.log.search(search_id)
    rows, ids = current_rows(snapshot, search), search.hits["image_id"]
    own = np.flatnonzero(snapshot.with_ids(ids))
    row_of = dict(zip(snapshot.field("image_id")[own].tolist(), own.tolist(), strict=True))
    rows = np.array([row_of.get(*each) for each in zip(ids, rows, strict=True)], np.int64)
    places = np.arange(len(rows))
    if ranks is not None:
        places = places[[_place(rank, [None] * len(rows), search) for rank in _ranks(ranks)]]
    return rows[places[rows[places] >= 0]], (places[rows[places] < 0] + 1).tolist()


def _are_ranks(hit: object) -> bool:
    return isinstance(hit, str) and bool(_RANKS.fullmatch(hit.replace(" ", "")))


def _ranks(ranks: Ranks) -> list[int]:
    if not isinstance(ranks, str):
        listed = as_list(cast(Any, ranks))
        if all(isinstance(each, int | np.integer) for each in listed):
            return listed
    elif _are_ranks(ranks):
        spans = [[*map(int, re.split("[-–]", each))] for each in ranks.replace(" ", "").split(",")]
        if all(span[0] <= span[-1] <= MAX_K for span in spans):
            return [rank for span in spans for rank in range(span[0], span[-1] + 1)]
    raise UsageError(f"ranks are written like 1-5,9 and go up to {MAX_K:,}, not {ranks!r:.60}")


def marks_in(store: Store, searches: Iterable[LoggedSearch]) -> Iterator[tuple[bytes, Mark]]:
    """The marks on these searches, each beside its content."""
    for search in searches:
        marks, search_id = store.log.marks(search.search_id), str(search.search_id)
        hits = search.hits[["image_id", "hash", "at"]].tolist()
        for rank, (image_id, digest, at) in enumerate(hits, 1):
            if image_id in marks:
                relevant, frame = marks[image_id], None if np.isnan(at) else round(at, 3)
                yield (
                    digest,
                    Mark(search_id, rank, image_id, relevant, digest.decode(), frame),
                )


def _all_marks(store: Store, search_id: str) -> list[tuple[bytes, Mark]]:
    """The marks on every search with the same query, the oldest first."""
    log, query_hash = store.log, store.log.search(search_id).query_hash
    judged = map(log.search, np.sort(store.feedback().searches_of(content_key(query_hash))))
    return [*marks_in(store, (each for each in judged if each.query_hash == query_hash))]


def _find(
    store: Store, search_id: str | None, hits: Sequence[OneHit]
) -> tuple[LoggedSearch, list[str | None], list[int]]:
    """A search, the present paths of its hits, and the places of those that are named."""
    if search_id is None:
        raise UsageError("that search was not recorded, so its hits cannot be marked")
    snapshot, search = store.snapshot(), store.log.search(search_id)
    rows = current_rows(snapshot, search)
    known = iter(snapshot.paths(rows[rows >= 0]))
    paths = [next(known) if row >= 0 else None for row in rows]
    if not (places := list(dict.fromkeys(_place(hit, paths, search) for hit in hits))):
        raise UsageError("name at least one hit, by its path or rank")
    return search, paths, places


def _place(hit: OneHit, paths: list[str | None], search: LoggedSearch) -> int:
    if isinstance(hit, int | np.integer):
        if not (1 <= hit <= len(paths) and search.hits["image_id"][hit - 1]):
            raise NotFoundError(
                f"search {search.search_id} has {len(paths)} hits, and there is no rank {hit}"
            )
        return int(hit) - 1
    path = hit.path if isinstance(hit, Hit) else absolute(hit)
    if path in paths:
        return paths.index(path)
    # As it was typed or shown: in the other Unicode form, or with odd bytes spelled out.
    for place, known in enumerate(paths):
        if known and composed(encodable(known)) == composed(encodable(path)):
            return place
    raise NotFoundError(
        f"search {search.search_id} did not return {path}; give one of its hits or a rank"
    )
