"""The folder of what all of a user's collections share: models, and the names of places."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    default = platformdirs.user_cache_path("cbir-index", appauthor=False)
    return Path(os.environ.get("CBIR_CACHE") or default).expanduser()
