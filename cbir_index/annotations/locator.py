"""Which indexed images a name in a user's table means."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import Self

import numpy as np

from cbir_index.store.index.snapshot import Snapshot
from cbir_index.text import composed


class Locator:
    """Finds the names in the file `table` among `paths`, the indexed files below `folders`."""

    def __init__(self, paths: Iterable[str], table: str, folders: Sequence[str] = ()) -> None:
        self._home, self._folders = os.path.dirname(table), folders
        self._real_folder = cache(os.path.realpath)
        self._by_path: dict[str, list[str]] = defaultdict(list)
        for path in dict.fromkeys(paths):
            self._by_path[composed(path)].append(path)

    @classmethod
    def of(cls, snapshot: Snapshot, table: str) -> Self:
        paths = snapshot.paths(np.flatnonzero(snapshot.live))
        return cls(paths, table, snapshot.manifest.folders)

    def find(self, name: str, *, relative: bool = True) -> list[str]:
        """The paths that fit a name best: none, one, or several if it is ambiguous."""
        return self.exactly(name, relative=relative) or self.ending_in(name)

    def exactly(self, name: str, *, relative: bool = True) -> list[str]:
        """The paths that a name leads to from the table; or, if `relative`, from other folders."""
        if name in self._by_path.get(composed(name), ()):
            return [name]
        for starts in [[self._home], *([[""], self._folders] if relative else [])]:
            meant = [path for start in starts for path in self._meanings(name, start)]
            if found := [each for path in meant for each in self._by_path.get(composed(path), [])]:
                return list(dict.fromkeys([each for each in found if each in meant] or found))
        return []

    def on_disk(self, name: str) -> str | None:
        meant = (path for start in (self._home, "") for path in self._meanings(name, start))
        return next(filter(os.path.isfile, meant), None)

    def ending_in(self, name: str) -> list[str]:
        """The paths that end in a name. Suffix and case count only where they tell files apart."""
        end = composed(name).replace("\\", "/").removeprefix("./")
        named = self._by_end.get("/".join(end.split("/")[-2:]).casefold(), [])
        whole = [(path, composed(path).replace(os.sep, "/")) for path in named]
        bare = [(path, os.path.splitext(text)[0]) for path, text in whole]
        for fold in (str, str.casefold):
            for forms in (whole, bare):
                if found := [path for path, text in forms if fold(text).endswith(fold("/" + end))]:
                    return found
        return []

    def _meanings(self, name: str, start: str) -> list[str]:
        """The absolute paths that a name may stand for, with either kind of slash."""
        if "\0" in name:
            return []
        spellings = dict.fromkeys([os.path.expanduser(name), name.replace("\\", "/")])
        parts = (os.path.split(os.path.join(start, each)) for each in spellings)
        return [os.path.join(self._real_folder(folder), file) for folder, file in parts]

    @cached_property
    def _by_end(self) -> dict[str, list[str]]:
        """By name, and by folder and name: every folder of a data set may have a 0001.jpg."""
        by_end: dict[str, list[str]] = defaultdict(list)
        for path, spellings in self._by_path.items():
            folder, name = path.casefold().split(os.sep)[-2:]
            for key in {name, os.path.splitext(name)[0]}:
                by_end[key] += spellings
                by_end[f"{folder}/{key}"] += spellings
        return by_end
