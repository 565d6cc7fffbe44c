"""Folders that hold a program's thumbnails, previews or trash, and none of the user's photos."""

import os
import re
from collections.abc import Container

# Of NAS boxes, systems, cameras and photo managers. Hidden folders need no listing.
_NAMES = re.compile(
    r"@eadir|@__thumb|@recycle|@recently-snapshot|#recycle|#snapshot|__macosx|\$recycle\.bin"
    r"|system volume information|lost\+found|thmbnl|ipod photo cache|plex versions"
    r"|generated images\.bundle|appdata_oc\w{10}|.*\.lrdata|.*\.lrcat-data",
    re.IGNORECASE,
)
# Folders that are caches only inside another: by the outer one's name.
_CACHES_WITHIN = re.compile(
    r"captureone/cache|luminar[^/]*catalog/(previewcache|cache\w*)"
    r"|[^/]*\.lrlibrary/[^/]*/(?!originals$)[^/]*"
    r"|([^/]*\.(photos?library|migratedphotolibrary|(migrated)?aplibrary|cocatalog)|iphoto library)"
    r"/(?!(originals|masters)$)[^/]*",
    re.IGNORECASE,
)
# Files by which a folder says what it is: the common tag, and PhotoPrism's and Immich's.
_CACHE_TAG, _PHOTOPRISM_STORAGE, _IMMICH = "CACHEDIR.TAG", ".ppstorage", ".immich"
_IMMICH_CACHES = ("thumbs", "encoded-video", "profile")


def is_clutter(folder: str) -> bool:
    *above, name = folder.rsplit(os.sep, 3)[1:] or [folder]
    endings = ("/".join([*above[-depth:], name]) for depth in (1, 2))
    return bool(_NAMES.fullmatch(name)) or any(map(_CACHES_WITHIN.fullmatch, endings))


def is_marked_as_cache(folder: str, names: Container[str] | None = None) -> bool:
    """Whether a file in the folder says so. `names` are its files, if they have been listed."""
    marks = [_CACHE_TAG, _PHOTOPRISM_STORAGE]
    marks += [_IMMICH] if os.path.basename(folder) in _IMMICH_CACHES else []
    if names is None:
        return any(os.path.exists(os.path.join(folder, mark)) for mark in marks)
    return any(mark in names for mark in marks)
