"""What the user has said to leave out: patterns, and paths that were removed."""

import hashlib
import os
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import translate
from functools import cached_property
from glob import escape
from itertools import takewhile

from cbir_index.errors import UsageError
from cbir_index.media.paths import is_under, lineage
from cbir_index.text import composed

EXCLUDED, REMOVED = "excluded", "removed"


@dataclass(frozen=True)
class Exclusions:
    # Each pattern as it was typed, and what it meant then as a path from the current folder.
    patterns: Mapping[str, str | None] = field(default_factory=dict)
    removed: frozenset[str] = frozenset()  # digests, so that a purged path is not kept here
    restored: frozenset[str] = frozenset()  # paths inside removed ones that were named again

    def __bool__(self) -> bool:
        return bool(self.patterns or self.removed)

    def excluding(self, patterns: Iterable[str]) -> "Exclusions":
        return replace(self, patterns={**dict(map(_meanings, patterns)), **self.patterns})

    def including(self, pattern: str) -> "Exclusions":
        """Take a pattern back, by its text or by the path that it means."""
        typed, path = _meanings(pattern)
        kept = {
            each: meant
            for each, meant in self.patterns.items()
            if each != typed and not (path and path == meant)
        }
        return replace(self, patterns=kept)

    def removing(self, paths: Sequence[str]) -> "Exclusions":
        gone = set(paths)
        restored = frozenset(each for each in self.restored if gone.isdisjoint(lineage(each)))
        return replace(self, removed=self.removed.union(map(digest, gone)), restored=restored)

    def naming(self, paths: Sequence[str]) -> "Exclusions":
        """Bring these paths back if they were removed. What was removed inside them stays out."""
        rest = replace(self, removed=self.removed.difference(map(digest, paths)))
        return replace(rest, restored=self.restored.union(filter(rest.is_removed, paths)))

    def restored_under(self, folders: Sequence[str]) -> list[str]:
        inside = (path for path in self.restored if any(is_under(path, each) for each in folders))
        return sorted(filter(os.path.lexists, inside))

    def is_removed(self, path: str) -> bool:
        above = takewhile(lambda each: each not in self.restored, lineage(path))
        return bool(self.removed) and not self.removed.isdisjoint(map(digest, above))

    def reason(self, path: str, roots: Container[str]) -> str | None:
        """Why a file or folder is left out, if the folder that holds it is not."""
        if self.removed and digest(path) in self.removed:
            return REMOVED
        return EXCLUDED if self.patterns and self._matches(path, roots) else None

    def inherited_reason(self, path: str, roots: Container[str]) -> str | None:
        """Why a path is left out, by itself or with any folder above it."""
        if self.patterns and any(self._matches(each, roots) for each in lineage(path)):
            return EXCLUDED
        return REMOVED if self.is_removed(path) else None

    def _matches(self, path: str, roots: Container[str]) -> bool:
        """Whether a pattern matches the name, the path from a named folder, or the whole path."""
        starts = [len(os.path.join(root, "")) for root in lineage(path) if root in roots]
        relative = [path[start:] for start in starts if start < len(path)]
        if not relative:  # Only a whole path can mean a named folder, or one above it.
            return bool(self._whole_paths.match(_spelling(path)))
        spellings = map(_spelling, (os.path.basename(path), path, *relative))
        return any(map(self._all.match, spellings))

    @cached_property
    def _whole_paths(self) -> re.Pattern[str]:
        return _any_of(filter(None, self.patterns.values()))

    @cached_property
    def _all(self) -> re.Pattern[str]:
        return _any_of([*self.patterns, *filter(None, self.patterns.values())])


def _any_of(globs: Iterable[str]) -> re.Pattern[str]:
    """One expression for all globs. Each also matches as plain text, for names like "[old]"."""
    forms = [form for glob in globs for form in (translate(glob), re.escape(glob) + r"\Z")]
    return re.compile("|".join(forms) or "(?!)")


def digest(path: str) -> str:
    return hashlib.blake2b(os.fsencode(path), digest_size=10).hexdigest()


def _spelling(path: str) -> str:
    return composed(path).replace(os.sep, "/")


def _meanings(pattern: str) -> tuple[str, str | None]:
    if not isinstance(pattern, str | os.PathLike) or "\0" in (given := os.fspath(pattern)):
        raise UsageError(f"{pattern!r:.60} is not a pattern")
    given = _spelling(given)
    if not (typed := given.rstrip("/")):
        raise UsageError("a pattern to exclude or include cannot be empty")
    if "/" not in typed:
        return typed, None
    # As the shell's completion writes it: from the current folder.
    path = os.path.realpath(os.path.expanduser(typed))
    here = os.path.join(os.path.realpath(os.curdir), "")
    if path.startswith(here) and not os.path.lexists(path):
        path = escape(here) + path[len(here) :]
    return typed, _spelling(path)
