"""Which of several equal files is kept."""

import os
import re
from collections.abc import Sequence

from cbir_index.copies.files import File
from cbir_index.copies.spares.protection import Protection
from cbir_index.text import folded

# What file managers, browsers and people add to the name of a second file.
_COPY_MARKS = re.compile(
    r"\(\d+\)|[ ~]\d$|(?<![a-z])(?:copy|copie|copia|cópia|kopie|kopia|kopya|копия|dup|duplicate"
    r"|backup|bak|conflicted|old|final|export|v\d+)(?![a-z])|副本|コピー|복사본"
)
_MOST_COMPARED = 50


def in_keeping_order(files: Sequence[File], protection: Protection) -> list[File]:
    """Those that stay anyway first, then the longest known, the plainest name and the oldest."""
    stems = {file.path: folded(os.path.splitext(os.path.basename(file.path))[0]) for file in files}
    shortest = sorted(set(stems.values()), key=lambda stem: (len(stem), stem))[:_MOST_COMPARED]

    def rank(file: File) -> tuple[object, ...]:
        stem = stems[file.path]
        extended = sum(other in stem for other in shortest if len(stem) > len(other) > 2)
        return (
            file.symbolic,
            not protection.is_preferred(file),
            file.inode not in protection.links,
            file.added,
            len(_COPY_MARKS.findall(stem)) + extended,
            file.status.st_mtime_ns,
            len(stem),
            len(file.path),
            file.path,
        )

    return sorted(files, key=rank)
