"""`select` and `reject`."""

import time
from collections.abc import Sequence

import numpy as np

from cbir_index.arguments import as_list
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.media.source import PathLike, absolute
from cbir_index.progress import Progress
from cbir_index.records import Hit, Judgment
from cbir_index.store.entries import content_key
from cbir_index.store.files import storage_errors
from cbir_index.store.journal import MARKS, Event
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.text import composed, encodable

Hits = Hit | PathLike | int | Sequence[Hit | PathLike | int]


class Marking:
    def __init__(self, store: Store, progress: Progress) -> None:
        self._store, self._progress = store, progress

    def select(self, search_id: str | None, *hits: Hits, undo: bool = False) -> list[Judgment]:
        return self._mark(search_id, hits, relevant=True, undo=undo)

    def reject(self, search_id: str | None, *hits: Hits, undo: bool = False) -> list[Judgment]:
        return self._mark(search_id, hits, relevant=False, undo=undo)

    def marks(self, search_id: str) -> dict[int, bool]:
        return self._store.feedback().marks(self._store.journal.search(search_id)[0])

    def _mark(
        self, search_id: str | None, hits: Sequence[Hits], *, relevant: bool, undo: bool
    ) -> list[Judgment]:
        if search_id is None:
            raise UsageError("that search was not recorded, so its hits cannot be marked")
        store = self._store
        snapshot = store.snapshot()
        search_id, search = store.journal.search(search_id)
        paths = _current_paths(snapshot, search)
        places = [_place(hit, paths, search_id) for each in hits for hit in as_list(each)]
        if not (places := list(dict.fromkeys(places))):
            raise UsageError("name at least one hit, by its path or rank")
        ids, wanted = search["ids"], None if undo else relevant
        # Under the journal's lock, so that two clicks on one search cannot cross.
        with storage_errors(store.folder), store.journal.appending() as journal:
            marks: dict[int, bool | None] = dict(store.feedback().marks(search_id))
            changed = [place for place in places if (marks.get(ids[place]) == relevant) == undo]
            if changed:
                event = {
                    "type": MARKS,
                    "search_id": search_id,
                    "at": time.time(),
                    "relevant": wanted,
                }
                event |= {
                    name: [search[name][place] for place in changed] for name in ("ids", "hashes")
                }
                journal.append(event | {"profile": search["profile"]}, durable=True)
        marks |= {ids[place]: wanted for place in changed}
        return [
            Judgment(search_id, place + 1, paths[place], marks.get(ids[place])) for place in places
        ]


def _current_paths(snapshot: Snapshot, search: Event) -> list[str | None]:
    """Where each hit is now: the same image if still indexed, or else one with its content."""
    owners, rows = snapshot.find([content_key(each) for each in search["hashes"]])
    same = snapshot.entries(rows)["image_id"] == np.array(search["ids"], int)[owners]
    order = np.argsort(same, kind="stable")
    found = dict(zip(owners[order].tolist(), snapshot.paths(rows[order]), strict=True))
    return [found.get(place) for place in range(len(search["ids"]))]


def _place(hit: Hit | PathLike | int, paths: list[str | None], search_id: str) -> int:
    if isinstance(hit, int | np.integer):
        if not 1 <= hit <= len(paths):
            raise NotFoundError(
                f"search {search_id} has {len(paths)} hits, so there is no rank {hit}"
            )
        return int(hit) - 1
    path = hit.path if isinstance(hit, Hit) else absolute(hit)
    if path in paths:
        return paths.index(path)
    # As it was typed or shown: in the other Unicode form, or with odd bytes spelled out.
    for place, known in enumerate(paths):
        if known and composed(encodable(known)) == composed(encodable(path)):
            return place
    raise NotFoundError(f"search {search_id} did not return {path}; give one of its hits or a rank")
