"""What `export` returns."""

from dataclasses import dataclass

COPIED, LINKED, WRITTEN, PRESENT = "copied", "linked", "written", "present"
KEPT, MISSING, FAILED = "kept", "missing", "failed"
STATUSES = (COPIED, LINKED, WRITTEN, PRESENT, KEPT, MISSING, FAILED)


@dataclass(frozen=True)
class ExportedFile:
    """What became of one file. `kind` is "original", "companion" or "sidecar".

    A sidecar that got keywords is "written"; if it is a new one, `path` is that of its picture.
    "present" means that an earlier export had already put the file there, and "kept" that
    what it put there differs from today's file.
    """

    path: str
    kind: str
    status: str
    to: str | None = None
    reason: str = ""
