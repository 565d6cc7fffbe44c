"""The folder of what all of a user's collections share: models, and the names of places."""

import os
from pathlib import Path


def cache_folder() -> Path:
    import platformdirs  # Most searches need no cache.

    default = platformdirs.user_cache_path("cbir-index", appauthor=False)
    return Path(os.environ.get("CBIR_CACHE") or default).expanduser()
