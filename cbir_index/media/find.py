"""Walking folders for image files, and noting what could not be seen."""

import os
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from operator import attrgetter
from typing import NamedTuple

from cbir_index.media.formats import (
    HEADER_BYTES,
    has_image_suffix,
    may_hide_an_image,
    starts_like_an_image,
)
from cbir_index.text import composed

# Thumbnail and trash folders of NAS boxes and other systems. Hidden ones need no listing.
_PASSED_OVER = frozenset(
    {"@eadir", "@__thumb", "@recycle", "@recently-snapshot", "#recycle", "#snapshot", "__macosx"}
    | {"$recycle.bin", "system volume information", "lost+found"}
)
_MOST_NS = 2**63 - 1


class FileState(NamedTuple):
    bytes: int
    modified_ns: int
    changed_ns: int


@dataclass
class Scan:
    files: dict[str, FileState] = field(default_factory=dict)
    roots: list[str] = field(default_factory=list)  # the named folders, and those they link to
    links: dict[str, str] = field(default_factory=dict)  # to folders elsewhere
    mounts: list[str] = field(default_factory=list)  # sub-folders on another drive
    unseen: dict[str, str] = field(
        default_factory=dict
    )  # paths whose contents are unknown, and why
    excluded: set[str] = field(default_factory=set)  # files and folders


def file_state(status: os.stat_result) -> FileState:
    modified = status.st_mtime_ns
    # A clock gone wrong can date a file past what 64 bits hold.
    return FileState(
        status.st_size, modified if abs(modified) < _MOST_NS else 0, status.st_ctime_ns
    )


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def scan_folders(
    folders: Sequence[str],
    *,
    exclude: Sequence[str] = (),
    avoid: str = "",
    known: Container[str] = (),
) -> Scan:
    """Find the images under real, absolute folders, never entering `avoid`.

    A linked folder is entered under its real path, so that loops end and no file is found twice.
    A file without an image's suffix is opened to see what it is, unless it is `known`.
    """
    globs = [composed(each).rstrip("/") for each in exclude]
    # As the shell's completion writes them: from the current folder.
    globs += [os.path.realpath(os.path.expanduser(each)) for each in globs if "/" in each]
    walk = _Walk(globs, avoid, known)
    walk.scan.roots += dict.fromkeys(folders)
    for root in walk.scan.roots:  # Grows as links are found.
        walk.enter(root)
    for link, target in walk.file_links.items():
        if target in walk.scan.files:
            walk.scan.files.pop(link, None)
    return walk.scan


class _Walk:
    def __init__(self, exclude: Sequence[str], avoid: str, known: Container[str]) -> None:
        self.scan = Scan()
        self.file_links: dict[str, str] = {}
        self._exclude, self._known = exclude, known
        self._entered = {avoid}

    def enter(self, root: str) -> None:
        if os.path.isfile(root):
            self.scan.files[root] = file_state(os.stat(root))
            return
        waiting: list[tuple[str, int | None]] = [(root, None)]
        while waiting:
            folder, parent_device = waiting.pop()
            if folder in self._entered:
                continue
            self._entered.add(folder)
            try:
                device = os.stat(folder).st_dev
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=attrgetter("name"))
            except OSError as error:
                self._note(folder, error)
                continue
            if parent_device not in (None, device):
                self.scan.mounts.append(folder)
            inner = [entry.path for entry in entries if self._visit(entry, root)]
            waiting += [(path, device) for path in reversed(inner)]

    def _visit(self, entry: os.DirEntry[str], root: str) -> bool:
        """Note a file or a link, and tell whether the entry is a folder to enter."""
        name, path = entry.name, entry.path
        if name.startswith("."):
            return False
        if self._exclude and self._is_excluded(path, root):
            self.scan.excluded.add(path)
            return False
        try:
            if entry.is_dir():
                if name.lower() in _PASSED_OVER:
                    return False
                if entry.is_symlink():
                    self._follow(path, os.path.realpath(path))
                return not entry.is_symlink()
            if entry.is_symlink():
                self.file_links[path] = os.path.realpath(path, strict=True)
            if entry.is_file() and (has_image_suffix(name) or self._is_misnamed_image(path)):
                self.scan.files[path] = file_state(entry.stat())
        except OSError as error:
            self._note(path, error)
        return False

    def _follow(self, link: str, target: str) -> None:
        # A link back up the tree is a loop; following it would pull in the folder's neighbours.
        if not is_under(link, target) and not any(
            each != target and is_under(each, target) for each in self.scan.roots
        ):
            self.scan.links[link] = target
            if not any(is_under(target, each) for each in self.scan.roots):
                self.scan.roots.append(target)

    def _is_misnamed_image(self, path: str) -> bool:
        if not may_hide_an_image(path):
            return False
        if path in self._known:
            return True
        if not os.access(path, os.R_OK):
            return False
        with open(path, "rb", buffering=0) as file:
            return starts_like_an_image(file.read(HEADER_BYTES))

    def _is_excluded(self, path: str, root: str) -> bool:
        """A pattern may match the name, the path from the named folder, or the whole path."""
        spellings = map(composed, (os.path.basename(path), os.path.relpath(path, root), path))
        return any(fnmatchcase(each, glob) for each in spellings for glob in self._exclude)

    def _note(self, path: str, error: OSError) -> None:
        missing = isinstance(error, FileNotFoundError)
        reason = "is missing" if missing else f"cannot be read ({str(error.strerror).lower()})"
        self.scan.unseen[path] = reason
