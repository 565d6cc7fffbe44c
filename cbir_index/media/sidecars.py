"""Which files beside a picture belong to it."""

import os
import re
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from cbir_index.media.io_map import io_map
from cbir_index.system import changed_ns
from cbir_index.text import composed

SIDECAR_SUFFIXES = (".xmp", ".json", ".aae", ".dop", ".pp3")  # Only the first two are read.

_TAKEOUT_INFIX = ".supplemental-metadata"
_TAKEOUT_LONGEST = 46  # characters of a name, before its number and ".json"
# Takeout's edited copy, in its main languages, shares the original's JSON.
_TAKEOUT_EDITED = re.compile(
    r"-(edited|bearbeitet|modifié|editado|ha editado|editat|modificato|bewerkt|edytowane|redigerad"
    r"|redigeret|redigert|muokattu|upraveno|upravené|szerkesztett|düzenlendi|измененный|編集済み"
    r"|已修改|已編輯|수정됨)$"
)
_NUMBERED = re.compile(r"(.*?)(\(\d+\))?", re.DOTALL)


class SidecarFiles(NamedTuple):
    """A file's sidecars. The `stamp` changes when any of them does, and is 0 if there are none."""

    paths: tuple[str, ...] = ()
    stamp: int = 0


def is_sidecar(name: str) -> bool:
    return name.lower().endswith(SIDECAR_SUFFIXES)


class Sidecars:
    """The sidecars among the names of one folder."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {_key(name): name for name in sorted(filter(is_sidecar, names))}

    @classmethod
    def in_folder(cls, folder: str) -> "Sidecars":
        try:
            return cls(os.listdir(folder or os.curdir))
        except OSError:
            return cls(())

    def __bool__(self) -> bool:
        return bool(self._names)

    def of(self, name: str) -> list[str]:
        """The names of a file's sidecars, the most exact first: `a.jpg.xmp` before `a.xmp`."""
        stem, suffix = os.path.splitext(_key(name))
        wanted = [base + ending for base in (stem + suffix, stem) for ending in SIDECAR_SUFFIXES]
        wanted[2:2] = _takeout_names(stem, suffix)
        return [self._names[each] for each in dict.fromkeys(wanted) if each in self._names]


def sidecars_of(path: str) -> list[str]:
    """The paths of a file's sidecars. For many files of one folder, `Sidecars` is faster."""
    folder, name = os.path.split(path)
    return [os.path.join(folder, each) for each in Sidecars.in_folder(folder).of(name)]


def find_sidecars(
    paths: Iterable[str], listed: Mapping[str, Sidecars] | None = None
) -> dict[str, SidecarFiles]:
    """The sidecars of those files that have some. `listed` spares listing folders again."""
    folders, found = dict(listed or {}), {}
    for path in paths:
        folder, _, name = path.rpartition(os.sep)
        if (sidecars := folders.get(folder)) is None:
            sidecars = folders[folder] = Sidecars.in_folder(folder + os.sep)
        if sidecars and (names := sidecars.of(name)):
            found[path] = [folder + os.sep + each for each in names]
    return dict(zip(found, io_map(_stamped, [*found.values()]), strict=True))


def _stamped(sidecars: Iterable[str]) -> SidecarFiles:
    states = {}
    for path in sidecars:
        with suppress(OSError):
            status = os.stat(path)
            # Tools that keep a file's modification time cannot keep its status-change time.
            states[path] = status.st_size, status.st_mtime_ns, changed_ns(status)
    return SidecarFiles(tuple(states), 1 + zlib.crc32(ascii(states).encode()) if states else 0)


def _key(name: str) -> str:
    return composed(name).lower()


def _takeout_names(stem: str, suffix: str) -> list[str]:
    """The names that Takeout may give a sidecar: cut short, or `a.jpg(1).json` for `a(1).jpg`."""
    found = _NUMBERED.fullmatch(stem)
    assert found
    base, number = found.groups("")
    return [
        f"{(name + tail)[:_TAKEOUT_LONGEST]}{ending}.json"
        for name, ending in ((stem, ""), (base, number), (_TAKEOUT_EDITED.sub("", base), number))
        for tail in (suffix + _TAKEOUT_INFIX, suffix, _TAKEOUT_INFIX)
    ]
