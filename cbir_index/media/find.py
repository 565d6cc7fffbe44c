"""Walking folders for pictures and their sidecars, and noting what could not be seen."""

import os
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from cbir_index.media import formats
from cbir_index.media.clutter import is_clutter, is_marked_as_cache
from cbir_index.media.exclusions import Exclusions
from cbir_index.media.paths import is_under, lineage
from cbir_index.media.sidecars import Beside, Sidecars, beside, is_sidecar
from cbir_index.system import changed_ns

CACHES = "caches"

_MOST_NS = 2**63 - 1
_NO_EXCLUSIONS = Exclusions()


class FileState(NamedTuple):
    bytes: int
    modified_ns: int
    changed_ns: int


@dataclass
class Scan:
    files: dict[str, FileState] = field(default_factory=dict)
    sidecars: dict[str, Beside] = field(default_factory=dict)  # of the files that have some
    roots: list[str] = field(default_factory=list)  # the named folders, and those they link to
    links: dict[str, str] = field(default_factory=dict)  # to folders elsewhere
    mounts: list[str] = field(default_factory=list)  # folders where another drive is mounted
    unseen: dict[str, str] = field(default_factory=dict)  # paths of unknown contents, and why
    excluded: dict[str, str] = field(default_factory=dict)  # files and folders left out, and why
    others: Counter[str] = field(default_factory=Counter)  # files that are no pictures, by suffix


def file_state(status: os.stat_result) -> FileState:
    modified = status.st_mtime_ns
    # A clock gone wrong can date a file past what 64 bits hold.
    return FileState(
        status.st_size, modified if abs(modified) < _MOST_NS else 0, changed_ns(status)
    )


def scan_folders(
    folders: Sequence[str],
    *,
    exclusions: Exclusions = _NO_EXCLUSIONS,
    remembered: Sequence[str] = (),
    avoid: str = "",
    known: Container[str] = (),
) -> Scan:
    """Find the pictures at or under real, absolute paths, never entering `avoid`.

    A linked folder is entered under its real path, so that loops end and no file is found twice.
    A file without a picture's suffix is opened to see what it is, unless it is `known`.
    Patterns also match paths from the `remembered` folders.
    """
    walk = _Walk(exclusions, {*remembered, *folders}, avoid, known)
    walk.scan.roots += dict.fromkeys([*folders, *exclusions.restored_under(folders)])
    for root in walk.scan.roots:  # Grows as links are found.
        walk.enter(root)
    return walk.finish()


def scan_changes(
    paths: Sequence[str],
    *,
    exclusions: Exclusions,
    remembered: Sequence[str],
    avoid: str,
    known: Container[str],
) -> Scan:
    """Look only at these paths inside remembered folders, as a walk of those would see them."""
    walk = _Walk(exclusions, set(remembered), avoid, known)
    walk.tops = list(remembered)
    by_folder: dict[str, set[str]] = {}
    for path in paths:
        if walk.would_reach(path):
            by_folder.setdefault(os.path.dirname(path), set()).add(os.path.basename(path))
    for folder, names in by_folder.items():
        walk.visit_some(folder, names)
    for root in walk.scan.roots:
        walk.enter(root)
    return walk.finish()


class _Walk:
    def __init__(
        self, exclusions: Exclusions, bases: set[str], avoid: str, known: Container[str]
    ) -> None:
        self.scan = Scan()
        self.tops = self.scan.roots  # the folders that need no link to be reached
        self._exclusions, self._bases, self._known = exclusions, bases, known
        self._file_links: dict[str, str] = {}
        self._entered = {avoid}
        self._sidecars_in: dict[str, Sidecars] = {}

    def enter(self, root: str) -> None:
        if reason := self._exclusions and self._exclusions.inherited_reason(root, self._bases):
            self.scan.excluded[root] = reason
        elif os.path.isfile(root):
            self.scan.files[root] = file_state(os.stat(root))
        else:
            self._descend(root, None, named=root in self._bases)

    def would_reach(self, path: str) -> bool:
        if self._exclusions.inherited_reason(path, self._bases):
            return False
        for folder in lineage(os.path.dirname(path)):
            if folder in self._bases or folder in self._exclusions.restored:
                return True
            hidden = os.path.basename(folder).startswith(".")
            if hidden or is_clutter(folder) or is_marked_as_cache(folder):
                break
        return False

    def visit_some(self, folder: str, names: set[str]) -> None:
        """A sidecar that changed stands for the files that it belongs to."""
        try:
            entries, device = _listing(folder), os.stat(folder).st_dev
        except OSError as error:
            entries, device = [], None
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                self._note(folder, error)
        if changed := Sidecars(names):
            names = names | {entry.name for entry in entries if changed.of(entry.name)}
        self._sidecars_in[folder] = Sidecars(entry.name for entry in entries)
        for entry in entries:
            if entry.name in names and self._visit(entry):
                self._descend(entry.path, device, named=False)

    def finish(self) -> Scan:
        scan = self.scan
        for link, target in self._file_links.items():
            if target in scan.files:
                scan.files.pop(link, None)
        scan.sidecars = beside(scan.files, self._sidecars_in)
        return scan

    def _descend(self, top: str, device: int | None, *, named: bool) -> None:
        waiting = [(top, device)]
        while waiting:
            folder, parent_device = waiting.pop()
            if folder in self._entered:
                continue
            self._entered.add(folder)
            try:
                device, entries = os.stat(folder).st_dev, _listing(folder)
            except OSError as error:
                self._note(folder, error)
                continue
            if os.path.ismount(folder) if parent_device is None else parent_device != device:
                self.scan.mounts.append(folder)
            names = [entry.name for entry in entries]
            if not (named and folder == top) and is_marked_as_cache(folder, names):
                self.scan.excluded[folder] = CACHES
                continue
            self._sidecars_in[folder] = Sidecars(names)
            inner = [entry.path for entry in entries if self._visit(entry)]
            waiting += [(path, device) for path in reversed(inner)]

    def _visit(self, entry: os.DirEntry[str]) -> bool:
        """Note a file or a link, and tell whether the entry is a folder to enter."""
        name, path = entry.name, entry.path
        if name.startswith("."):
            return False
        if self._exclusions and (reason := self._exclusions.reason(path, self._bases)):
            self.scan.excluded[path] = reason
            return False
        try:
            if entry.is_dir():
                if is_clutter(path):
                    self.scan.excluded[path] = CACHES
                elif entry.is_symlink():
                    self._follow(path, os.path.realpath(path))
                return not entry.is_symlink() and path not in self.scan.excluded
            if entry.is_symlink():
                target = self._file_links[path] = os.path.realpath(path, strict=True)
                if reason := self._exclusions.inherited_reason(target, self._bases):
                    self.scan.excluded[path] = reason
                    return False
            if entry.is_file() and (formats.has_image_suffix(name) or self._is_misnamed(path)):
                self.scan.files[path] = file_state(entry.stat())
            elif not is_sidecar(name):
                self.scan.others[os.path.splitext(name)[1].lower()] += 1
        except OSError as error:
            self._note(path, error)
        return False

    def _follow(self, link: str, target: str) -> None:
        # A link back up the tree is a loop; following it would pull in the folder's neighbours.
        if not is_under(link, target) and not any(
            each != target and is_under(each, target) for each in self.tops
        ):
            self.scan.links[link] = target
            if not any(is_under(target, each) for each in (*self.tops, *self.scan.roots)):
                self.scan.roots.append(target)
                self._bases.add(target)

    def _is_misnamed(self, path: str) -> bool:
        if not formats.may_hide_an_image(path):
            return False
        if path in self._known:
            return True
        if not os.access(path, os.R_OK):
            return False
        with open(path, "rb", buffering=0) as file:
            return formats.starts_like_an_image(file.read(formats.HEADER_BYTES))

    def _note(self, path: str, error: OSError) -> None:
        missing = isinstance(error, FileNotFoundError)
        reason = "is missing" if missing else f"cannot be read ({str(error.strerror).lower()})"
        self.scan.unseen[path] = reason


def _listing(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as listing:
        return sorted(listing, key=attrgetter("name"))
