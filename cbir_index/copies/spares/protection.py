"""What keeps a file for where it lies, whatever it holds: a preference, a link, or its drive."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from cbir_index.copies.files import File
from cbir_index.media.clutter import is_clutter
from cbir_index.media.paths import is_under, speller


class Protection:
    def __init__(self, preferred: Sequence[str] = (), indexed: Sequence[str] = ()) -> None:
        """Links count in both kinds of folder."""
        self._preferred, self._indexed = [*preferred, *map(speller(), preferred)], indexed

    def reason(self, file: File, kept: File) -> str | None:
        """Why `file` stays, even if `kept` holds all that it does."""
        if self.is_preferred(file):
            return "it is in a preferred folder"
        if link := self.links.get(file.inode):
            return f"{link} is a link to it"
        return None if self.may_rely_on(file, kept) else "the other is on another drive"

    def is_preferred(self, file: File) -> bool:
        return any(is_under(file.path, folder) for folder in self._preferred)

    def may_rely_on(self, file: File, kept: File) -> bool:
        """A copy on another drive is a backup, unless the user has said which to keep."""
        return file.drive == kept.drive or self.is_preferred(kept)

    @cached_property
    def links(self) -> dict[tuple[int, int], str]:
        """Symbolic links, by their target's inode. The index omits a link to a file that it has."""
        waiting = [*{*self._preferred, *self._indexed}]
        found = [*filter(os.path.islink, waiting)]
        while waiting:
            with suppress(OSError), os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    if entry.is_symlink():
                        found.append(entry.path)
                    elif entry.is_dir() and entry.name[0] != "." and not is_clutter(entry.path):
                        waiting.append(entry.path)
        links = {}
        for link in sorted(found):
            with suppress(OSError):  # It leads nowhere.
                target = os.stat(link)
                links[target.st_dev, target.st_ino] = link
        return links

    def forget_links(self) -> None:
        vars(self).pop("links", None)
