"""The images of one snapshot by id and by folder. Nothing here asks the file system."""

import os
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.errors import NotFoundError
from cbir_index.store.entries import path_key
from cbir_index.store.snapshot import Snapshot


@dataclass(frozen=True)
class IndexedImage:
    image_id: int
    path: str
    content_hash: str
    width: int
    height: int
    bytes: int
    taken_at: datetime | None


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


class _Tree(NamedTuple):
    rows: Ints  # in an order that keeps each folder and its sub-folders together
    folders: dict[str, tuple[Folder, int]]  # by id, each beside its start in `rows`


class Listing:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    def images(self, rows: Ints) -> list[IndexedImage]:
        entries = self.snapshot.entries(rows)
        fields = zip(
            entries["image_id"].tolist(),
            self.snapshot.paths(rows),
            entries["hash"].astype(str).tolist(),
            *(entries[name].tolist() for name in ("width", "height", "bytes")),
            self.snapshot.facts(rows)["taken_at"].tolist(),
            strict=True,
        )
        return [IndexedImage(*values) for values in fields]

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

    def page(self, folder_id: str | None, offset: int, limit: int, every: int) -> Page:
        rows = self._tree.rows
        if folder_id is not None:
            folder, start = self.folder(folder_id)
            rows = rows[start : start + folder.images]
        return Page(len(rows), offset, self.images(rows[offset::every][:limit]))

    @cached_property
    def _by_id(self) -> tuple[Ints, Ints]:
        rows = np.flatnonzero(self.snapshot.live)
        ids = self.snapshot.field("image_id")[rows]
        order = np.argsort(ids)
        return ids[order], rows[order]

    @cached_property
    def _tree(self) -> _Tree:
        live = np.flatnonzero(self.snapshot.live)
        files: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for path, row in zip(self.snapshot.paths(live), live.tolist(), strict=True):
            folder, _, name = path.rpartition(os.sep)
            files[folder or os.sep].append((name.casefold(), row))
        children: dict[str, set[str]] = defaultdict(set)
        for folder in files:
            while folder != (parent := os.path.dirname(folder)):
                children[parent].add(folder)
                folder = parent

        def first_fork(path: str) -> str:
            """A folder that only leads on to one other is not worth a click."""
            while path not in files and len(children[path]) == 1:
                (path,) = children[path]
            return path

        rows: list[int] = []
        visited: list[tuple[str, str | None, int]] = []
        waiting: list[tuple[str, str | None]] = [(first_fork(os.sep), None)] if files else []
        while waiting:
            path, above = waiting.pop()
            visited.append((path, above, len(rows)))
            rows += [row for _, row in sorted(files.get(path, ()))]
            below = sorted(children[path], key=lambda each: (each.casefold(), each), reverse=True)
            waiting += [(first_fork(each), path) for each in below]
        counts = {path: len(files.get(path, ())) for path, _, _ in visited}
        for path, above, _ in reversed(visited[1:]):
            counts[str(above)] += counts[path]
        folders = {
            _id(path): (Folder(_id(path), above and _id(above), path, counts[path]), start)
            for path, above, start in visited
        }
        return _Tree(np.array(rows, np.int64), folders)


def _id(folder: str) -> str:
    return f"{path_key(folder):015x}"
