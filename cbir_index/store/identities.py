"""Which image each id means. The state alone says so, and the index takes its ids from there."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints, Mask
from cbir_index.media.paths import is_under
from cbir_index.store.index.entries import content_key, path_key
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.state.database import Database

IDS, HEIRS = "image ids", "heirs"  # topics
INDEXED = 0
LEAVING = 1  # dropped by a run that has yet to end
LEFT = 2
AWAITED = 3  # never dropped, and yet not in the index, which is being made again
PASSED_ON = 4  # It has left, and so has its first heir.
_UNSETTLED = f"status IN ({LEAVING}, {AWAITED})"

SCHEMA = f"""
-- While an image is not indexed, what users made for it shows on its `heir`: a file with the same
-- content. `path` is null for those that had left before format 3.
CREATE TABLE IF NOT EXISTS image_ids (
    image_id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB, content_hash TEXT NOT NULL,
    status INTEGER NOT NULL, heir INTEGER
);
CREATE INDEX IF NOT EXISTS absent_ids ON image_ids (content_hash) WHERE status != {INDEXED};
CREATE INDEX IF NOT EXISTS unsettled_ids ON image_ids (status) WHERE {_UNSETTLED};
CREATE INDEX IF NOT EXISTS by_heir ON image_ids (heir) WHERE heir NOT NULL;

-- The earlier paths and contents of each, so that a purge finds all that a path has held.
CREATE TABLE IF NOT EXISTS image_history (
    image_id INTEGER, path BLOB, content_hash TEXT, UNIQUE (image_id, path, content_hash)
);
CREATE TRIGGER IF NOT EXISTS keep_history AFTER UPDATE OF path, content_hash ON image_ids
WHEN old.path != new.path OR old.content_hash != new.content_hash BEGIN
    INSERT INTO image_history SELECT old.image_id, old.path, old.content_hash WHERE NOT EXISTS (
        SELECT * FROM image_history
        WHERE (image_id, path, content_hash) IS (old.image_id, old.path, old.content_hash)
    );
END;
"""
_AMONG = "IN (SELECT value FROM json_each(?))"


class Identity(NamedTuple):
    image_id: int
    path: str  # empty if it is not known
    content_hash: str


class Identities:
    """Keeps the state's list of ids. Only the holder of the writer's lock may change it."""

    def __init__(self, state: Database) -> None:
        self._state = state
        # Whether an absent image is about to come back itself, so that no copy may take its id.
        self.is_coming: Callable[[Identity], bool] = lambda identity: False

    @property
    def revision(self) -> int:
        return self._state.revisions().get(IDS, 0)

    def record(self, entries: Array, paths: Sequence[str], dropped: Ints) -> int:
        """Note the files that come and go, give an id to each entry without, and return `revision`.

        A file with the content of an absent image gets that image's id.
        """
        files, leaving = _files(entries, paths), np.setdiff1d(dropped, entries["image_id"])
        ids = np.array([each.image_id for each in files], np.int64)
        ids[ids == 0] = self._returning([x for x in files if not x.image_id], {*ids.tolist()})
        with_heirs = self._where(f"image_id {_AMONG} AND heir", str(ids[ids > 0].tolist()))
        first_new = max(self._last_id(), ids.max(initial=0)) + 1
        ids[ids == 0] = first_new + np.arange(np.count_nonzero(ids == 0))
        entries["image_id"] = ids[np.cumsum(entries["frame"] == 0) - 1]
        with self._state.writing(IDS, *[HEIRS] * bool(with_heirs)) as transaction:
            transaction.execute(
                f"UPDATE image_ids SET status = {LEAVING}"
                f" WHERE image_id {_AMONG} AND status = {INDEXED}",
                [str(leaving.tolist())],
            )
            transaction.executemany(
                f"INSERT INTO image_ids VALUES (?, ?, ?, {INDEXED}, NULL) ON CONFLICT (image_id)"
                " DO UPDATE SET (path, content_hash, status, heir)"
                f" = (excluded.path, excluded.content_hash, {INDEXED}, NULL)",
                (
                    (image_id, os.fsencode(file.path), file.content_hash)
                    for image_id, file in zip(ids.tolist(), files, strict=True)
                ),
            )
        return self.revision

    def start_over(self, entries: Array, paths: Sequence[str], *, same_ids: bool) -> None:
        """Prepare to `record` all entries of an index that the state does not agree with.

        Unless they have the `same_ids`, each gets that of its image in the state, or else none.
        """
        with self._state.writing(IDS) as transaction:
            transaction.execute(f"UPDATE image_ids SET status = {AWAITED} WHERE status = {INDEXED}")
        if not same_ids:
            files, last = _files(entries, paths), self._last_id()
            own = np.array([each.image_id * (each.image_id > last) for each in files], np.int64)
            ids = np.array(self._returning(files, taken=()), np.int64)
            entries["image_id"] = np.where(ids, ids, own)[np.cumsum(entries["frame"] == 0) - 1]

    def settle(self, snapshot: Snapshot) -> None:
        """At the end of a run, find heirs: by content, or for an awaited image also by path."""
        if not (absent := self._where(_UNSETTLED)):
            return
        awaited = self._where(f"{_UNSETTLED} AND status = {AWAITED}")
        places, rows = snapshot.find([path_key(each.path) for each in awaited])
        successors = zip(places.tolist(), snapshot.entries(rows)["image_id"].tolist(), strict=True)
        heirs = {awaited[place].image_id: heir for place, heir in successors}
        rows = snapshot.find([*{content_key(each.content_hash) for each in absent}])[1]
        twins = _by_content(_files(snapshot.entries(rows), snapshot.paths(rows)))
        for each in absent:
            if each.content_hash in twins:
                heirs[each.image_id] = _likest(each, twins[each.content_hash]).image_id
        if heirs or len(awaited) < len(absent):
            with self._state.writing(*[HEIRS] * bool(heirs)) as transaction:
                transaction.executemany(
                    f"UPDATE image_ids SET heir = ?2, status = iif(heir = ?1, {PASSED_ON}, {LEFT})"
                    " WHERE image_id = ?1 OR heir = ?1",
                    heirs.items(),
                )
                transaction.execute(
                    f"UPDATE image_ids SET status = {LEFT}"
                    f" WHERE {_UNSETTLED} AND status = {LEAVING}"
                )

    def are_indexed(self, entries: Array, paths: Sequence[str]) -> Mask:
        """Which of these files the state has as indexed, with that id, path and content."""
        indexed = set(self._where(f"status = {INDEXED}"))
        return np.array([each in indexed for each in _files(entries, paths)], bool)

    def awaited_paths(self) -> list[str]:
        return [x.path for x in self._where(f"{_UNSETTLED} AND status = {AWAITED}") if x.path]

    def ever_under(self, places: Sequence[str]) -> tuple[set[int], set[str]]:
        """The images that were last at these paths, and every content that was ever there."""

        def inside(found: list[Identity]) -> list[Identity]:
            return [each for each in found if any(is_under(each.path, x) for x in places)]

        here, history = (
            inside(self._where("path NOT NULL")),
            self._where("1", table="image_history"),
        )
        ids = {each.image_id for each in here}
        earlier = [*inside(history), *(each for each in history if each.image_id in ids)]
        return ids, {each.content_hash for each in (*here, *earlier)}

    def absent(self) -> list[Identity]:
        return self._where(f"status != {INDEXED}")

    def erase(self, places: Sequence[str], image_ids: Sequence[int], hashes: list[str]) -> None:
        """Forget these images, and that any other has had these paths or contents."""
        history = self._where("path NOT NULL", table="image_history")
        paths = {x.path for x in history if any(is_under(x.path, place) for place in places)}
        with self._state.writing(HEIRS) as transaction:
            listed = [json.dumps(image_ids)]
            for table in ("image_ids", "image_history"):
                transaction.execute(f"DELETE FROM {table} WHERE image_id {_AMONG}", listed)
            transaction.execute(f"UPDATE image_ids SET heir = NULL WHERE heir {_AMONG}", listed)
            transaction.execute(
                f"DELETE FROM image_history WHERE content_hash {_AMONG}", [json.dumps(hashes)]
            )
            transaction.executemany(
                "DELETE FROM image_history WHERE path = ?", zip(map(os.fsencode, paths))
            )

    def _returning(self, files: Sequence[Identity], taken: Collection[int]) -> list[int]:
        """For each file the id of an absent image with its content, or 0. Equal paths go first."""
        hashes = json.dumps([*{each.content_hash for each in files}])
        found = self._where(f"status != {INDEXED} AND content_hash {_AMONG}", hashes)
        free = {each.image_id: each for each in found if each.image_id not in taken}
        at_path = {each[1:]: each.image_id for each in sorted(free.values())}  # The latest stands.
        ids = [at_path.get(each[1:], 0) for each in files]
        others = _by_content([free[each] for each in sorted(free.keys() - {*ids})])
        for place, file in enumerate(files):
            if not ids[place] and (absent := others.get(file.content_hash)):
                absent[:] = [each for each in absent if not self.is_coming(each)]
                if absent:
                    absent.remove(best := _likest(file, absent))
                    ids[place] = best.image_id
        return ids

    def _last_id(self) -> int:
        query = "SELECT seq FROM sqlite_sequence WHERE name = 'image_ids'"
        return max(self._state.rows(query), default=[0])[0]

    def _where(self, condition: str, *values: str, table: str = "image_ids") -> list[Identity]:
        query = f"SELECT image_id, path, content_hash FROM {table} WHERE {condition}"
        rows = self._state.rows(query, values)
        return [Identity(image_id, os.fsdecode(path or b""), x) for image_id, path, x in rows]


def _files(entries: Array, paths: Sequence[str]) -> list[Identity]:
    """One for each entry that stands for a file."""
    rows = zip(entries[["image_id", "hash", "frame"]].tolist(), paths, strict=True)
    return [Identity(x, path, digest.decode()) for (x, digest, frame), path in rows if not frame]


def _by_content(images: Sequence[Identity]) -> dict[str, list[Identity]]:
    groups = defaultdict(list)
    for each in images:
        groups[each.content_hash].append(each)
    return groups


def _likest(image: Identity, twins: Sequence[Identity]) -> Identity:
    """Of equal files, the one whose path ends most alike, as in a copied library."""

    def likeness(twin: Identity) -> tuple[int, bool]:
        shared = os.path.commonprefix([image.path[::-1], twin.path[::-1]])  # noqa: RUF071
        return len(shared), twin.image_id == image.image_id

    return max(twins, key=likeness)
