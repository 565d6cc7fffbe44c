"""Thumbnails kept in the collection's folder, for its owner only and within a budget."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from cbir_index.store.index.entries import content_key
from cbir_index.store.index.snapshot import Snapshot

FOLDER = "thumbnails"
BUDGET_BYTES = 500_000_000  # about 20,000 of the page's

_VERSION = 1  # of how they are drawn; older ones are never read again, and so make room first
_KEPT_SHARE = 0.8  # of the budget after making room, so that it is not made at every write


class Thumbnails:
    """A cache of JPEGs by content. A folder that cannot be read or written is an empty one."""

    def __init__(self, collection: str, budget: int = BUDGET_BYTES) -> None:
        self._folder, self._budget = Path(collection, FOLDER), budget
        self._free = 0  # Unknown until the first write counts the files.
        self._lock = threading.Lock()

    def path(self, content_hash: str, side: int, at: float | None) -> Path:
        # Without an image suffix, so that nothing takes them for photos.
        return self._folder / f"{content_hash}-{side}-{at}-{_VERSION}.thumb"

    def get(self, path: Path) -> bytes | None:
        jpeg = None
        with suppress(OSError):
            jpeg = path.read_bytes()
            os.utime(path)
        # Writes are not synced, so a power cut may leave one without its end marker.
        return jpeg if jpeg and jpeg.endswith(b"\xff\xd9") else None

    def put(self, path: Path, jpeg: bytes) -> None:
        import tempfile  # A search would wait 5 ms for it.

        with self._lock, suppress(OSError):
            self._folder.mkdir(0o700, exist_ok=True)
            prefix = path.name + "-"
            with tempfile.NamedTemporaryFile(dir=self._folder, prefix=prefix, delete=False) as file:
                file.write(jpeg)
            os.replace(file.name, path)
            self._free -= len(jpeg)
            if self._free < 0:
                self._make_room()

    def keep_only(self, snapshot: Snapshot) -> None:
        """Erase those of contents that are no longer indexed."""
        paths = list(self._folder.glob("[0-9a-f]" * 32 + "-*"))
        held = set(snapshot.find([content_key(path.name) for path in paths])[0].tolist())
        for place, path in enumerate(paths):
            if place not in held:
                path.unlink(missing_ok=True)

    def _make_room(self) -> None:
        """Delete the least recently used, if the budget is spent."""
        files = [(each.stat(), each) for each in self._folder.iterdir()]
        used = sum(status.st_size for status, _ in files)
        wanted = used if used <= self._budget else _KEPT_SHARE * self._budget
        for status, path in sorted(files, key=lambda file: file[0].st_mtime_ns):
            if used <= wanted:
                break
            path.unlink(missing_ok=True)
            used -= status.st_size
        self._free = self._budget - used
