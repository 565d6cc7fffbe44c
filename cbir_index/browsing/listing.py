"""The images of one snapshot by id, by folder and by date."""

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

from cbir_index.arrays import Ints
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.extractors.metadata import DETAILS, FIELDS
from cbir_index.media.io_map import io_map
from cbir_index.media.paths import folder_of, lineage
from cbir_index.store.index.entries import path_key
from cbir_index.store.index.snapshot import Snapshot

_ALL_DRIVES = ""  # the path above the roots, of which Windows has several
_DIGITS = re.compile(r"[0-9]+")


@dataclass(frozen=True)
class IndexedImage:
    """An image with its metadata. It is `missing` if its file is not there now."""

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
    missing: bool = False
    title: str | None = None
    people: Sequence[str] = ()
    city: str | None = None
    region: str | None = None
    country: str | None = None


@dataclass(frozen=True)
class Folder:
    """A folder, with the count of its and its sub-folders' images. The topmost has no parent."""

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
    """How many images were taken in a month such as "2021-06", or have no date, for None."""

    month: str | None
    images: int


@dataclass(frozen=True)
class Content:
    """Which picture a file holds, and its upright size."""

    content_hash: str
    width: int
    height: int


class _Tree(NamedTuple):
    rows: Ints  # in an order that keeps each folder and its sub-folders together
    folders: dict[str, Folder]  # by id
    starts: dict[str, int]  # of each in `rows`


class Listing:
    """Answers the questions of browsing, from orders that it sorts once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._building = threading.Lock()  # A page asks for its folders and its images at once.
        self._built: _Tree | None = None

    def image(self, image_id: int) -> IndexedImage:
        if (row := self._row_of(image_id)) is None:
            raise NotFoundError(f"the collection has no image {image_id}; it may have been removed")
        return self._images(np.array([row]))[0]

    def images_at(self, paths: Sequence[str]) -> dict[str, IndexedImage]:
        rows = self.snapshot.rows_of_paths(paths)
        return {image.path: image for image in self._images(rows[rows >= 0])}

    def page(
        self, folder_id: str | None, by: str, offset: int, limit: int, every: int, at: int | None
    ) -> Page:
        if offset < 0 or min(limit, every) < 1:
            raise UsageError("`offset` must be 0 or more, and `limit` and `every` 1 or more")
        rows = self._ordered(folder_id, by)
        if at is not None and len(found := np.flatnonzero(rows == self._row_of(at))):
            offset = int(found[0])
        return Page(len(rows), offset, self._images(rows[offset::every][:limit]))

    def contents(self, image_ids: Sequence[int]) -> dict[int, Content]:
        ids, rows = self._by_id
        held = rows[np.searchsorted(ids, np.intersect1d(image_ids, ids))]
        entries = self.snapshot.entries(held)[["image_id", "hash", "width", "height"]].tolist()
        return {each: Content(digest.decode(), *size) for each, digest, *size in entries}

    def aspect_ratios(self, folder_id: str | None, by: str) -> list[float]:
        rows = self._ordered(folder_id, by)
        width, height = (self.snapshot.field(side)[rows] for side in ("width", "height"))
        return (width / height.clip(min=1)).round(2).tolist()

    def page_of(self, image_ids: Sequence[int], offset: int, limit: int | None) -> Page:
        """Some of those among these images that are indexed, in the same order."""
        if offset < 0 or (limit is not None and limit < 1):
            raise UsageError("`offset` must be 0 or more, and `limit` 1 or more")
        (ids, rows), wanted = self._by_id, np.array(image_ids, np.int64)
        rows = rows[np.searchsorted(ids, wanted[np.isin(wanted, ids)])]
        return Page(len(rows), offset, self._images(rows[offset:][:limit]))

    def folders(self) -> list[Folder]:
        return [*self._tree.folders.values()]

    def folder(self, folder_id: str) -> Folder:
        if folder_id not in self._tree.folders:
            raise NotFoundError("the collection has no such folder; choose one from its list")
        return self._tree.folders[folder_id]

    def months(self, folder_id: str | None) -> list[Month]:
        rows = self._ordered(folder_id, "date")
        dates = self.snapshot.all_facts["taken_at"][rows].astype("M8[M]")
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

    def _images(self, rows: Ints) -> list[IndexedImage]:
        snapshot, paths = self.snapshot, self.snapshot.paths(rows)
        columns = (
            paths,
            snapshot.entries(rows)[["image_id", "hash", "width", "height", "bytes"]].tolist(),
            snapshot.facts(rows)[["taken_at", "latitude", "longitude"]].tolist(),
            snapshot.details(rows),
            io_map(os.path.exists, paths),
        )
        images = []
        for path, entry, (taken_at, *place), details, there in zip(*columns, strict=True):
            image_id, digest, width, height, size = entry
            latitude, longitude = (None, None) if math.isnan(place[0]) else place
            file = image_id, path, digest.decode(), width, height, size
            facts = taken_at, _id(os.path.dirname(path)), latitude, longitude
            shown = {name: details[name] for name in FIELDS if name in details}
            images.append(IndexedImage(*file, *facts, **shown, missing=not there))
        return images

    def _row_of(self, image_id: int) -> int | None:
        ids, rows = self._by_id
        if not len(ids) or not ids[0] <= image_id <= ids[-1]:
            return None
        place = np.searchsorted(ids, image_id)
        return int(rows[place]) if ids[place] == image_id else None

    def _ordered(self, folder_id: str | None, by: str) -> Ints:
        """A folder's rows, by folder and name, or with the newest first and the undated last."""
        if by not in ("name", "date"):
            raise UsageError(f'images are browsed by "name" or by "date", not by {by!r}')
        rows = self._tree.rows
        places = self._newest_first if by == "date" else np.arange(len(rows))
        if folder_id is not None:
            count, start = self.folder(folder_id).images, self._tree.starts[folder_id]
            places = places[(places >= start) & (places < start + count)]
        return rows[places]

    @cached_property
    def _newest_first(self) -> Ints:
        dates = self.snapshot.all_facts["taken_at"][self._tree.rows]
        # A missing date is the least integer, so `~` puts it last without overflowing.
        return np.argsort(~dates.view(np.int64), kind="stable")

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
        counts = Counter[str]()
        for folder, own in files.items():
            counts.update(dict.fromkeys([folder, *_above(folder)], len(own)))
        # A folder that only leads on to one other is not worth a click.
        shown = counts.keys() - {
            up for path in counts for up in _above(path)[:1] if counts[up] == counts[path]
        }
        rows: list[int] = []
        folders, starts = {}, {}
        for path in sorted(shown, key=_folder_key):
            own_id, parent = _id(path), next((_id(up) for up in _above(path) if up in shown), None)
            folders[own_id], starts[own_id] = Folder(own_id, parent, path, counts[path]), len(rows)
            rows += [row for _, row in sorted(files.get(path, ()))]
        return _Tree(np.array(rows, np.int64), folders, starts)


def _above(folder: str) -> list[str]:
    return [*lineage(folder), _ALL_DRIVES][1:] if folder else []


def _folder_key(folder: str) -> list[tuple[str, str]]:
    return [(natural_key(name), name) for name in folder.rstrip(os.sep).split(os.sep)]


def natural_key(name: str) -> str:
    """Sorts "2" before "10", "a.jpg" before "a copy.jpg", and "É" beside "e"."""
    plain = unicodedata.normalize("NFKD", name).casefold().replace(".", "\0")
    return _DIGITS.sub(_with_length, plain)


def _with_length(digits: re.Match[str]) -> str:
    number = digits[0].lstrip("0")
    return f"0{chr(len(number) + 1)}{number}"


def _id(folder: str) -> str:
    return f"{path_key(folder):015x}"
