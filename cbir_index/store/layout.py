"""The names in a collection's folder. docs/architecture.md describes each file."""

import os
import stat
from pathlib import Path

DEFAULT_FOLDER = ".cbir"

MANIFEST = "manifest.json"
MANIFEST_COPY = "manifest.copy"
VECTORS = "vectors"
STATE = "state.sqlite"
CACHE = "cache.sqlite"
CATALOG = "catalog.duckdb"

WRITER_LOCK = "writer.lock"
CATALOG_LOCK = "catalog.lock"
READING_MARK = "reading.mark"


def nearest_collection() -> str:
    """The `.cbir` in this folder or above, as git finds its own; or else a new one here."""
    here = Path.cwd()
    found = (each / DEFAULT_FOLDER for each in (here, *here.parents))
    return str(
        next((each for each in found if os.path.isdir(each) and _is_ours(each)), DEFAULT_FOLDER)
    )


def _is_ours(folder: Path) -> bool:
    """Anyone may put one in /tmp, and it must not be taken for ours from a folder below."""
    own = not hasattr(os, "getuid") or folder.stat().st_uid == os.getuid()
    return own or folder.parent == Path.cwd() or not folder.parent.stat().st_mode & stat.S_IWOTH
