"""The files that leave together: a picture, its RAW or its clip, and their sidecars."""

import os
from collections import defaultdict
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from cbir_index.errors import ImageError
from cbir_index.media.metadata import read_metadata
from cbir_index.media.pairs import Shot, accompanies, shot_name
from cbir_index.media.sidecars import Sidecars
from cbir_index.text import folded


class ShotFile(NamedTuple):
    """A picture, and its sidecars with the most exact first."""

    path: str
    sidecars: list[str]

    def name(self, stem: str) -> str:
        return stem + os.path.splitext(self.path)[1]

    def sidecar_names(self, stem: str) -> dict[str, str]:
        """By name, the sidecars as they must be called to stay paired with `name(stem)`."""
        old_stem, name = os.path.splitext(os.path.basename(self.path))[0], self.name(stem)
        named: dict[str, str] = {}
        for path in self.sidecars:
            old = os.path.basename(path)
            new = stem + old[len(old_stem) :]
            # Takeout cuts names short, and moves their numbers.
            fits = folded(old).startswith(folded(old_stem) + ".") and Sidecars([new]).of(name)
            named.setdefault(new if fits else name + os.path.splitext(old)[1], path)
        return named


class ShotFinder:
    """Looks on the drive, since a companion need not be indexed. It lists each folder once."""

    def __init__(self) -> None:
        self._listed = cache(_listed)

    def files(self, path: str) -> list[ShotFile]:
        """This file, and then its companions."""
        folder = os.path.dirname(path)
        namesakes, sidecars = self._listed(folder)
        paths = {folded(os.path.splitext(path)[1]): path}
        for other in namesakes.get(shot_name(path), ()):
            if _are_one_shot(path, other):
                paths.setdefault(folded(os.path.splitext(other)[1]), other)
        return [
            ShotFile(each, [os.path.join(folder, x) for x in sidecars.of(os.path.basename(each))])
            for each in paths.values()
        ]


def _listed(folder: str) -> tuple[dict[str, list[str]], Sidecars]:
    names, namesakes = sorted(os.listdir(folder)), defaultdict(list)
    for path in (os.path.join(folder, name) for name in names):
        namesakes[shot_name(path)].append(path)
    return namesakes, Sidecars(names)


def _are_one_shot(path: str, other: str) -> bool:
    def paired(first: Shot, second: Shot) -> bool:
        return accompanies(first, second) or accompanies(second, first)

    by_name = paired(Shot(path, None, None), Shot(other, None, None))
    return by_name and paired(_shot(path), _shot(other))


def _shot(path: str) -> Shot:
    with suppress(ImageError):  # Without the media extra, the name alone decides.
        metadata = read_metadata(path)
        return Shot(path, metadata.taken_at, metadata.duration)
    return Shot(path, None, None)
