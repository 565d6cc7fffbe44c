"""The notice for a folder that was copied, and is now indexed twice."""

import os
from collections import Counter
from collections.abc import Iterable

from cbir_index.advice import shell_line
from cbir_index.media.paths import folder_of, is_under, lineage
from cbir_index.store.index.snapshot import Snapshot

_COPIED_SHARE = 0.9  # of a folder's images; a few may have changed since the copy was made
_HANDFUL = 5  # copies that are only duplicates, unless they are all of a named folder
_MOST_NOTICES = 3


def copy_notices(snapshot: Snapshot, originals: Iterable[str], copies: Iterable[str]) -> list[str]:
    """Name the outermost folders whose images, the `originals`, have come again as `copies`."""
    named, targets = snapshot.manifest.folders, _by_folder(copies)
    counts, reach = _by_folder(originals), snapshot.manifest.reach(named)
    notices: dict[str, str] = {}
    for folder in sorted(counts.keys() - targets.keys(), key=lambda each: (-counts[each], each)):
        if (
            len(notices) < _MOST_NOTICES
            and counts[folder] > (1 if folder in named else _HANDFUL)
            and any(is_under(folder, each) for each in reach)
            and notices.keys().isdisjoint(lineage(folder))
            and counts[folder] >= _COPIED_SHARE * (held := snapshot.at_or_under([folder]).sum())
        ):
            line = shell_line("cbir", "remove", folder, "-c", os.path.dirname(snapshot.folder))
            notices[folder] = (
                f"{counts[folder]:,} of the {held:,} images in {folder} are now indexed twice; "
                f"to search only the new copies, run `{line}`"
            )
    return [*notices.values()]


def _by_folder(paths: Iterable[str]) -> Counter[str]:
    """How many of the files each folder holds, at any depth."""
    return Counter(folder for path in paths for folder in lineage(folder_of(path)))
