"""What goes with a file without being in it: sidecars, a RAW or a clip beside it, and its tags."""

import hashlib
import os
import sys
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from cbir_index.copies.spares.inventory import Fact
from cbir_index.media.formats import has_image_suffix, is_raw, is_video, suffix_of
from cbir_index.media.sidecars import Sidecars
from cbir_index.text import folded

# A photo manager's own folder, which breaks when a file is taken out of it.
_MANAGED_SUFFIXES = (
    ".photoslibrary",
    ".photolibrary",
    "iphoto library",
    ".aplibrary",
    ".lrlibrary",
    ".cocatalog",
)
# Written by sync clients and file servers for their own use.
_SERVICE_ATTRIBUTES = "user.com.dropbox.", "user.DOSATTRIB"


class Companions(NamedTuple):
    facts: frozenset[Fact]
    bond: str | None  # why the file must stay where it is, whatever else holds the same
    sidecars: Sequence[str] = ()


class _FolderNames:
    def __init__(self, names: list[str]) -> None:
        self.names, self._sidecars = set(names), Sidecars(names)
        self._sorted = sorted((folded(name), name) for name in names)

    def namesakes(self, name: str) -> set[str]:
        """Those that are named after this one, such as IMG_1.xmp and IMG_1.jpg.json."""
        stem = folded(os.path.splitext(name)[0])
        first, last = (bisect_left(self._sorted, (stem + end,)) for end in "./")  # "/" follows "."
        return {each for _, each in self._sorted[first:last]}.union(self._sidecars.of(name)) - {
            name
        }


class SidecarFinder:
    """Finds what goes with each file. It lists each folder once, until `refresh`."""

    def __init__(self) -> None:
        self._listings: dict[str, _FolderNames] = {}

    def companions(self, path: str) -> Companions:
        try:
            beside = self._namesakes(path)
            sidecars = [x for x in beside if not has_image_suffix(x)]
            facts = frozenset([*map(_sidecar, sidecars), *_attributes(path)])
        except OSError:
            unknown = frozenset([("a sidecar that could not be read", os.fsencode(path))])
            return Companions(unknown, "its folder or a sidecar could not be read")
        return Companions(facts, _bond(path, beside), sidecars)

    def refresh(self, path: str) -> None:
        """List the file's folder again if it has gained names. That is slow in a large one."""
        folder = os.path.dirname(path)
        if folder in self._listings and not self._listings[folder].names >= set(os.listdir(folder)):
            del self._listings[folder]

    def _namesakes(self, path: str) -> list[str]:
        folder, name = os.path.split(path)
        if folder not in self._listings:
            self._listings[folder] = _FolderNames(os.listdir(folder))
        paths = [os.path.join(folder, x) for x in sorted(self._listings[folder].namesakes(name))]
        return [each for each in paths if os.path.isfile(each)]


def _bond(path: str, beside: list[str]) -> str | None:
    if any(part.lower().endswith(_MANAGED_SUFFIXES) for part in path.split(os.sep)):
        return "it belongs to a photo manager's library"
    for other in beside:
        if is_video(other) or (has_image_suffix(other) and (is_raw(path) or is_raw(other))):
            return f"it is one shot with {os.path.basename(other)}"
    return None


def _sidecar(path: str) -> Fact:
    with open(path, "rb") as file:
        return f"a {suffix_of(path)} sidecar", hashlib.file_digest(file, "sha256").digest()


def _attributes(path: str) -> list[Fact]:
    """The tags, stars and comments of file managers. Python reads them on Linux only."""
    found: list[Fact] = []
    if sys.platform == "linux":
        with suppress(OSError):  # The drive has none.
            for name in os.listxattr(path):
                if name.startswith("user.") and not name.startswith(_SERVICE_ATTRIBUTES):
                    found.append((f"the attribute {name}", os.getxattr(path, name)))
    return found
