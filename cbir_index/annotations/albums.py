"""Albums: named sets of images, kept by image id, so that they follow a moved or edited file."""

import json
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from cbir_index.annotations.album_schema import ALBUMS, memberships, shown_memberships
from cbir_index.annotations.records import Album, AlbumChange
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.media.paths import is_under
from cbir_index.media.source import PathLike, absolute
from cbir_index.search.feedback.marking import Ranks, hit_rows
from cbir_index.search.results import Hit
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.text import composed, folded, printable

Picked: TypeAlias = PathLike | Hit | int  # a file or folder, a hit, or an image's id

_LONGEST_NAME = 200
_NAMES = "SELECT album FROM album_names UNION SELECT DISTINCT album FROM album_images"


class Albums:
    """Reads and changes albums. Their names match whatever the letter case."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def summaries(self) -> list[Album]:
        self._store.snapshot()  # After a backup has come back, this settles the ids.
        shown: dict[str, dict[int, None]] = defaultdict(dict)
        absent: dict[str, int] = defaultdict(int)
        for each in memberships(self._store.state):
            if each.shown_on:
                shown[each.album][each.shown_on] = None
            else:
                absent[each.album] += 1
        return [
            Album(name, len(shown[name]), absent[name], next(iter(shown[name]), None))
            for name in self._names()
        ]

    def image_ids(self, name: str) -> list[int]:
        """An album's indexed images, in the order in which they were added."""
        return [each for _, each in shown_memberships(self._store.state, self._existing(name))]

    def names_by_image(self) -> dict[int, list[str]]:
        names = defaultdict(list)
        for name, image_id in shown_memberships(self._store.state):
            names[image_id].append(name)
        return names

    def absent_paths(self, name: str) -> dict[int, str]:
        """Where each image last was that has left the collection, with none to stand in for it."""
        rows = memberships(self._store.state, self._existing(name))
        found = self._store.state.rows(
            "SELECT image_id, path FROM image_ids"
            " WHERE image_id IN (SELECT value FROM json_each(?)) AND path NOT NULL",
            [json.dumps([each.image_id for each in rows if not each.shown_on])],
        )
        return {image_id: os.fsdecode(path) for image_id, path in found}

    def add(
        self, name: str, images: Sequence[Picked], search: str | None, ranks: Ranks | None
    ) -> AlbumChange:
        name, snapshot, notices = _checked(name), self._store.snapshot(), []
        ids = _indexed_ids(snapshot, images)
        if search is not None:
            rows, absent = hit_rows(self._store, snapshot, search, ranks)
            ids += snapshot.entries(rows)["image_id"].tolist()
            notices += [f"hit {rank} is no longer in the collection" for rank in absent]
        elif ranks is not None:
            raise UsageError("`ranks=` are those of a search; name it with `search=`")
        with self._store.state.writing(ALBUMS) as transaction:
            name, now = self._spelled(name) or name, time.time()
            transaction.execute("INSERT OR IGNORE INTO album_names VALUES (?)", [name])
            before = set(self.image_ids(name))
            transaction.executemany(
                "INSERT OR IGNORE INTO album_images VALUES (?, ?, ?)", ((name, x, now) for x in ids)
            )
        new = [each for each in dict.fromkeys(ids) if each not in before]
        return AlbumChange(name, new, len(before) + len(new), notices)

    def remove(self, name: str, images: Sequence[Picked]) -> AlbumChange:
        """An image that has left the collection is named by its last path."""
        if not images:
            raise UsageError("name the images to take out of the album")
        snapshot, absent, ids = self._store.snapshot(), self.absent_paths(name), set()
        indexed = []
        for image in images:
            place = absolute(image) if isinstance(image, str | os.PathLike) else None
            gone = {each for each, path in absent.items() if place and is_under(path, place)}
            ids |= gone
            if not (place and gone) or snapshot.at_or_under([place]).any():
                indexed.append(image)
        return self._take_out(name, ids.union(_indexed_ids(snapshot, indexed)))

    def empty(self, name: str) -> AlbumChange:
        self._store.snapshot()
        return self._take_out(name, None)

    def _take_out(self, name: str, ids: set[int] | None) -> AlbumChange:
        """Delete the rows that show on these images, or all."""
        with self._store.state.writing(ALBUMS) as transaction:
            rows = memberships(self._store.state, name := self._existing(name))
            going = [x for x in rows if ids is None or (x.shown_on or x.image_id) in ids]
            transaction.execute("INSERT OR IGNORE INTO album_names VALUES (?)", [name])
            transaction.executemany(
                "DELETE FROM album_images WHERE album = ? AND image_id = ?", (x[:2] for x in going)
            )
            left = len(self.image_ids(name))
        changed = [*dict.fromkeys(each.shown_on or each.image_id for each in going)]
        return AlbumChange(name, changed, left)

    def rename(self, old: str, new: str) -> None:
        new = _checked(new)
        with self._store.state.writing(ALBUMS) as transaction:
            old = self._existing(old)
            if (taken := self._spelled(new)) not in (None, old):
                raise UsageError(f"there already is an album {taken!r}; choose another name")
            for table in ("album_names", "album_images"):
                transaction.execute(f"UPDATE {table} SET album = ? WHERE album = ?", [new, old])

    def delete(self, name: str) -> None:
        with self._store.state.writing(ALBUMS) as transaction:
            name = self._existing(name)
            for table in ("album_names", "album_images"):
                transaction.execute(f"DELETE FROM {table} WHERE album = ?", [name])

    def pass_on(self, kept: Mapping[int, int]) -> None:
        """Have each of these spares' albums show on its kept file, for as long as it is away."""
        if pairs := [(x, kept[x]) for x in self.names_by_image().keys() & kept.keys()]:
            with self._store.state.writing(ALBUMS) as transaction:
                transaction.executemany("REPLACE INTO album_heirs VALUES (?, ?)", pairs)

    def take_back(self, spares: Iterable[int]) -> None:
        """Undo `pass_on` for spares that stayed, or have come back."""
        passed = {each for (each,) in self._store.state.rows("SELECT image_id FROM album_heirs")}
        if back := passed.intersection(spares):
            with self._store.state.writing(ALBUMS) as transaction:
                transaction.executemany("DELETE FROM album_heirs WHERE image_id = ?", zip(back))

    def _names(self) -> list[str]:
        return sorted((name for (name,) in self._store.state.rows(_NAMES)), key=folded)

    def _spelled(self, name: str) -> str | None:
        return {folded(each): each for each in self._names()}.get(folded(_tidied(name)))

    def _existing(self, name: str) -> str:
        if (spelled := self._spelled(name)) is None:
            raise NotFoundError(f"there is no album {name!r}; `cbir album list` shows all")
        return spelled


def _tidied(name: str) -> str:
    if not isinstance(name, str):
        raise UsageError(f"an album's name is text, not {name!r:.60}")
    return composed(name).strip()


def _checked(name: str) -> str:
    """A name for a new album. XML, and so XMP, can hold every such one."""
    name = _tidied(name)
    if not 0 < len(name) <= _LONGEST_NAME or printable(name) != name or {*name} & {*"\ufffe\uffff"}:
        raise UsageError(f"an album's name is one line of 1 to {_LONGEST_NAME} characters")
    return name


def _indexed_ids(snapshot: Snapshot, images: Sequence[Picked]) -> list[int]:
    """The ids of these images, in order. A folder stands for all that are indexed under it."""
    given = [each.image_id if isinstance(each, Hit) else each for each in images]
    paths = {x: absolute(x) for x in given if not isinstance(x, int | np.integer)}
    rows = dict(zip(paths, snapshot.rows_of_paths([*paths.values()]).tolist(), strict=True))
    all_ids, ids = snapshot.field("image_id"), []
    indexed = set(all_ids[snapshot.live].tolist())
    for each in given:
        if isinstance(each, int | np.integer):
            if each not in indexed:
                raise NotFoundError(f"the collection has no image {each}; nothing was changed")
            ids.append(int(each))
        elif rows[each] >= 0:
            ids.append(int(all_ids[rows[each]]))
        else:  # An item without a file is known by its key, just as it was given.
            places = snapshot.manifest.reach([paths[each], os.path.abspath(each)])
            found = np.flatnonzero(snapshot.at_or_under([*places, os.fspath(each)]))
            if not len(found):
                raise NotFoundError(
                    f"{paths[each]} is not in the collection, so nothing was changed; check its "
                    "spelling, or add it with `cbir index`"
                )
            by_path = sorted(zip(snapshot.paths(found), all_ids[found].tolist(), strict=True))
            ids += [image_id for _, image_id in by_path]
    return ids
