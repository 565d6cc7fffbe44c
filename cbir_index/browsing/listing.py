"""The images of one snapshot by id, by folder and by date. Nothing here asks the file system."""

import json
import math
import os
import re
import threading
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints
from cbir_index.errors import NotFoundError
from cbir_index.extractors.metadata import DETAILS
from cbir_index.media.paths import folder_of
from cbir_index.store.entries import path_key
from cbir_index.store.snapshot import Snapshot

_SHOWN_DETAILS = ("camera", "lens", "rating", "keywords", "caption", "duration")
_ALL_DRIVES = ""  # the path above the roots, of which Windows has several
_DIGITS = re.compile(r"[0-9]+")


@dataclass(frozen=True)
class IndexedImage:
    image_id: int
    path: str
    content_hash: str
    width: int
    height: int
    bytes: int
    taken_at: datetime | None
    folder_id: str
    latitude: float | None
    longitude: float | None
    camera: str | None = None
    lens: str | None = None
    rating: int | None = None
    keywords: Sequence[str] = ()
    caption: str | None = None
    duration: float | None = None


@dataclass(frozen=True)
class Folder:
    """`images` counts those in sub-folders too. Only the topmost folder has no parent."""

    folder_id: str
    parent_id: str | None
    path: str
    images: int


@dataclass(frozen=True)
class Page:
    total: int
    offset: int
    images: list[IndexedImage]


@dataclass(frozen=True)
class Month:
    """`month` is such as "2021-06", or None for the images that have no date."""

    month: str | None
    images: int


class _Tree(NamedTuple):
    rows: Ints  # in an order that keeps each folder and its sub-folders together
    folders: dict[str, tuple[Folder, int]]  # by id, each beside its start in `rows`


class Listing:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._building = threading.Lock()  # A page asks for its folders and its images at once.
        self._built: _Tree | None = None

    def images(self, rows: Ints) -> list[IndexedImage]:
        entries, paths = self.snapshot.entries(rows), self.snapshot.paths(rows)
        columns = (
            entries[["image_id", "hash", "width", "height", "bytes"]].tolist(),
            paths,
            self.snapshot.facts(rows)[["taken_at", "latitude", "longitude"]].tolist(),
            self.snapshot.details(rows),
        )
        return [
            IndexedImage(
                image_id,
                path,
                digest.decode(),
                width,
                height,
                size,
                taken_at,
                _id(os.path.dirname(path)),
                *((None, None) if math.isnan(place[0]) else place),
                **{name: details[name] for name in _SHOWN_DETAILS if name in details},
            )
            for (image_id, digest, width, height, size), path, (taken_at, *place), details in zip(
                *columns, strict=True
            )
        ]

    def row_of(self, image_id: int) -> int | None:
        ids, rows = self._by_id
        if not len(ids) or not ids[0] <= image_id <= ids[-1]:
            return None
        place = np.searchsorted(ids, image_id)
        return int(rows[place]) if ids[place] == image_id else None

    def folders(self) -> list[Folder]:
        return [folder for folder, _ in self._tree.folders.values()]

    def folder(self, folder_id: str) -> tuple[Folder, int]:
        if folder_id not in self._tree.folders:
            raise NotFoundError("the collection has no such folder; choose one from its list")
        return self._tree.folders[folder_id]

    def ordered(self, folder_id: str | None, *, by_date: bool) -> Ints:
        """A folder's rows, by folder and name, or with the newest first and the undated last."""
        rows = self._tree.rows
        places = self._newest_first if by_date else np.arange(len(rows))
        if folder_id is not None:
            folder, start = self.folder(folder_id)
            places = places[(places >= start) & (places < start + folder.images)]
        return rows[places]

    def months(self, folder_id: str | None) -> list[Month]:
        dates = self._dates[self.ordered(folder_id, by_date=True)].astype("M8[M]")
        starts = np.sort(np.unique(dates.view(np.int64), return_index=True)[1])
        counts = np.diff(starts, append=len(dates)).tolist()
        return [
            Month(None if np.isnat(month) else str(month), count)
            for month, count in zip(dates[starts], counts, strict=True)
        ]

    @cached_property
    def cameras(self) -> list[str]:
        rows, counts = np.flatnonzero(self.snapshot.live), Counter[str]()
        # Most files say the same as many others, so each text is read once.
        texts = Counter(self.snapshot.take_or(DETAILS, rows, np.array(b"{}", object)))
        for text, count in texts.items():
            counts[json.loads(text).get("camera")] += count
        return [camera for camera, _ in counts.most_common() if camera]

    @cached_property
    def _dates(self) -> Array:
        return self.snapshot.all_facts["taken_at"]

    @cached_property
    def _newest_first(self) -> Ints:
        # A missing date is the least integer, so `~` puts it last without overflowing.
        return np.argsort(~self._dates[self._tree.rows].view(np.int64), kind="stable")

    @cached_property
    def _by_id(self) -> tuple[Ints, Ints]:
        rows = np.flatnonzero(self.snapshot.live)
        ids = self.snapshot.field("image_id")[rows]
        order = np.argsort(ids)
        return ids[order], rows[order]

    @property
    def _tree(self) -> _Tree:
        with self._building:
            self._built = self._built or self._build_tree()
            return self._built

    def _build_tree(self) -> _Tree:
        live = np.flatnonzero(self.snapshot.live)
        files: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for path, row in zip(self.snapshot.paths(live), live.tolist(), strict=True):
            files[folder_of(path)].append((natural_key(path.rpartition(os.sep)[2]), row))
        children: dict[str, set[str]] = defaultdict(set)
        for folder in files:
            while folder != (parent := os.path.dirname(folder)):
                children[parent].add(folder)
                folder = parent
            children[_ALL_DRIVES].add(folder)

        def first_fork(path: str) -> str:
            """A folder that only leads on to one other is not worth a click."""
            while path not in files and len(children[path]) == 1:
                (path,) = children[path]
            return path

        rows: list[int] = []
        visited: list[tuple[str, str | None, int]] = []
        waiting: list[tuple[str, str | None]] = [(first_fork(_ALL_DRIVES), None)] if files else []
        while waiting:
            path, above = waiting.pop()
            visited.append((path, above, len(rows)))
            rows += [row for _, row in sorted(files.get(path, ()))]
            below = sorted(children[path], key=lambda each: (natural_key(each), each), reverse=True)
            waiting += [(first_fork(each), path) for each in below]
        counts = {path: len(files.get(path, ())) for path, _, _ in visited}
        for path, above, _ in reversed(visited[1:]):
            counts[str(above)] += counts[path]
        ids: dict[str | None, str] = {path: _id(path) for path in counts}
        folders = {
            ids[path]: (Folder(ids[path], ids.get(above), path, counts[path]), start)
            for path, above, start in visited
        }
        return _Tree(np.array(rows, np.int64), folders)


def natural_key(name: str) -> str:
    """Sorts "2" before "10", "a.jpg" before "a copy.jpg", and "É" beside "e"."""
    plain = unicodedata.normalize("NFKD", name).casefold().replace(".", "\0")
    return _DIGITS.sub(_with_length, plain)


def _with_length(digits: re.Match[str]) -> str:
    number = digits[0].lstrip("0")
    return f"0{chr(len(number) + 1)}{number}"


def _id(folder: str) -> str:
    return f"{path_key(folder):015x}"
