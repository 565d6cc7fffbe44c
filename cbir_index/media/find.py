"""Walking folders for pictures and their sidecars, and noting what could not be seen."""

import os
from collections import Counter, deque
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from cbir_index.media import formats
from cbir_index.media.clutter import is_clutter, is_marked_as_cache
from cbir_index.media.exclusions import Exclusions
from cbir_index.media.io_map import io_map
from cbir_index.media.paths import is_under, lineage
from cbir_index.media.sidecars import SidecarFiles, Sidecars, find_sidecars, is_sidecar
from cbir_index.system import changed_ns, is_link

CACHES = "caches"

_Entries: TypeAlias = list[os.DirEntry[str]]
_MOST_NS = 2**63 - 1
# Enough to overlap their calls, and few enough to hold what those return.
_FOLDERS_AT_ONCE, _ENTRIES_AT_ONCE = 128, 512
_NO_EXCLUSIONS = Exclusions()


class FileState(NamedTuple):
    bytes: int
    modified_ns: int
    changed_ns: int


@dataclass
class Scan:
    """What a walk has found, left out, and been unable to see."""

    files: dict[str, FileState] = field(default_factory=dict)
    sidecars: dict[str, SidecarFiles] = field(default_factory=dict)  # of the files that have some
    roots: list[str] = field(default_factory=list)  # the named folders, and those they link to
    links: dict[str, str] = field(default_factory=dict)  # to folders elsewhere
    unseen: dict[str, str] = field(default_factory=dict)  # paths of unknown contents, and why
    excluded: dict[str, str] = field(default_factory=dict)  # files and folders left out, and why
    others: Counter[str] = field(default_factory=Counter)  # files that are no pictures, by suffix


def file_state(status: os.stat_result) -> FileState:
    modified = status.st_mtime_ns
    # A clock gone wrong can date a file past what 64 bits hold.
    return FileState(
        status.st_size, modified if abs(modified) < _MOST_NS else 0, changed_ns(status)
    )


def state_of(path: str) -> FileState | None:
    try:
        return file_state(os.stat(path))
    except OSError:
        return None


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


class _SubFolder(NamedTuple):
    target: str | None  # where it leads, if it is a link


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
            self._descend(root, named=root in self._bases)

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
        """Visit these names in a folder, and the files that any sidecars among them belong to."""
        if isinstance(entries := _listed(folder), OSError):
            if not isinstance(entries, FileNotFoundError | NotADirectoryError):
                self._note(folder, entries)
            entries = []
        if changed := Sidecars(names):
            names = names | {entry.name for entry in entries if changed.of(entry.name)}
        self._sidecars_in[folder] = Sidecars(entry.name for entry in entries)
        for inner in self._visit([entry for entry in entries if entry.name in names]):
            self._descend(inner, named=False)

    def finish(self) -> Scan:
        scan = self.scan
        for link, target in self._file_links.items():
            if target in scan.files:
                scan.files.pop(link, None)
        # Most libraries have none, and most files were found by listing their folder.
        sought = scan.files if any(self._sidecars_in.values()) else scan.files.keys() & scan.roots
        scan.sidecars = find_sidecars(sought, self._sidecars_in)
        return scan

    def _descend(self, top: str, *, named: bool) -> None:
        waiting = [top]
        while waiting:
            folders = [each for each in waiting[-_FOLDERS_AT_ONCE:] if each not in self._entered]
            del waiting[-_FOLDERS_AT_ONCE:]
            self._entered.update(folders)
            listings = deque(io_map(_listed, folders))
            entries: _Entries = []
            for folder in folders:
                if isinstance(listing := listings.popleft(), OSError):
                    self._note(folder, listing)
                    continue
                entries += self._contents(folder, listing, named=named and folder == top)
                if len(entries) >= _ENTRIES_AT_ONCE:
                    waiting += self._visit(entries)
                    entries = []
            waiting += self._visit(entries)

    def _contents(self, folder: str, listing: _Entries, *, named: bool) -> _Entries:
        names = [entry.name for entry in listing]
        if not named and is_marked_as_cache(folder, names):
            self.scan.excluded[folder] = CACHES
            return []
        self._sidecars_in[folder] = Sidecars(names)
        return listing

    def _visit(self, entries: _Entries) -> list[str]:
        """Note the files and links, and return the folders to enter."""
        entries = [entry for entry in entries if not entry.name.startswith(".")]
        if self._exclusions:
            entries = [entry for entry in entries if not self._is_excluded(entry.path)]
        inner = []
        for entry, seen in zip(entries, io_map(self._look_at, entries), strict=True):
            if isinstance(seen, FileState):
                self.scan.files[entry.path] = seen
            elif isinstance(seen, OSError):
                self._note(entry.path, seen)
            elif isinstance(seen, _SubFolder):
                if is_clutter(entry.path):
                    self.scan.excluded[entry.path] = CACHES
                elif seen.target:
                    self._follow(entry.path, seen.target)
                else:
                    inner.append(entry.path)
            elif entry.path not in self.scan.excluded and not is_sidecar(entry.name):
                self.scan.others[os.path.splitext(entry.name)[1].lower()] += 1
        return inner

    def _is_excluded(self, path: str) -> bool:
        if reason := self._exclusions.reason(path, self._bases):
            self.scan.excluded[path] = reason
        return bool(reason)

    def _look_at(self, entry: os.DirEntry[str]) -> FileState | _SubFolder | OSError | None:
        """Ask the drive what an entry is. None for a file that is not to be indexed."""
        path = entry.path
        try:
            if entry.is_dir():
                return _SubFolder(os.path.realpath(path) if is_link(entry) else None)
            if entry.is_symlink():
                target = self._file_links[path] = os.path.realpath(path, strict=True)
                if reason := self._exclusions.inherited_reason(target, self._bases):
                    self.scan.excluded[path] = reason
                    return None
            if entry.is_file() and (
                formats.has_image_suffix(entry.name) or self._is_misnamed(path)
            ):
                return file_state(entry.stat())
        except OSError as error:
            return error
        return None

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


def _listed(folder: str) -> _Entries | OSError:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=attrgetter("name"))
    except OSError as error:
        return error
