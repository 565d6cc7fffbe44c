"""What `duplicates` and `compare` return."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TypeAlias

from cbir_index.records import Box, Results, Row

SAME_FILE, EDITED_COPY, CROP, DIFFERENT = "same file", "edited copy", "crop", "different"
EXACT, EDITED = "exact", "edited"
# A file's relation to another is one of these, `EDITED_COPY` or `CROP`.
ORIGINAL, EXACT_COPY, LINK, LESSER_COPY = "original", "exact copy", "link", "lesser copy"
UNCROPPED, COLLAGE, UNPROVEN_COPY = "original of this crop", "collage", "unproven copy"
NEW, HELD, BETTER, UNREAD = "new", "held", "better", "unread"


@dataclass(frozen=True)
class DuplicateFile:
    """`best` is false only for a spare: a file that holds nothing which `spare_of` lacks."""

    path: str
    best: bool
    relation: str
    reason: str
    width: int
    height: int
    bytes: int
    taken_at: datetime | None
    spare_of: str | None = None


@dataclass(frozen=True)
class DuplicateGroup:
    """The original comes first, and deleting the spares would free `freeable_bytes`.

    `kind` is "exact" if all the files have the same bytes, and else "edited".
    """

    kind: str
    paths: list[str]
    freeable_bytes: int
    files: list[DuplicateFile]


class Checked(Results[Row]):
    """Results, with the files that could not be checked, which its notices count."""

    def __init__(
        self, rows: Iterable[Row] = (), unreadable: Iterable[str] = (), changed: Iterable[str] = ()
    ) -> None:
        super().__init__(rows)
        self.unreadable, self.changed = sorted(unreadable), sorted(changed)
        for paths, trouble in (
            (self.unreadable, "could not be read (damaged, or the drive is away)"),
            (self.changed, "changed since `cbir index` (edited, overwritten or damaged)"),
        ):
            if paths:
                self.notices.append(f"{counted(len(paths), 'file')} {trouble}, such as {paths[0]}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@dataclass(frozen=True)
class OutsideFile:
    """A file beside the collection: "held", "better" than `match`, "new", or "unread"."""

    path: str
    status: str
    match: str | None
    relation: str | None  # of this file to the match
    reason: str


@dataclass(frozen=True)
class DismissedPair:
    first: str
    second: str


@dataclass(frozen=True)
class Move:
    """`status` is "planned", "moved", "trashed" or "restored", or "left" for a `reason`."""

    path: str
    status: str
    to: str | None  # None for the trash
    bytes: int
    reason: str
    spare_of: str | None = None


PLANNED, MOVED, TRASHED, RESTORED, LEFT = "planned", "moved", "trashed", "restored", "left"
# Whether to carry out a plan, or a function that is shown the plan and says so.
Consent: TypeAlias = bool | Callable[[Checked[Move]], bool]


@dataclass(frozen=True)
class Comparison:
    """The fields from `correlation` to `scale` are None if the pictures could not be aligned."""

    verdict: str  # "same file", "edited copy", "crop" or "different"
    is_copy: bool
    reason: str
    original: str | None  # "first" or "second", where the pixels tell which one was edited
    box: Box | None  # for a crop: where it lies in the original
    correlation: float | None  # of the aligned pictures' detail
    changed: float | None  # the share of that detail that differs
    mirrored: bool | None  # The second is the first, mirrored left to right if this is set,
    turn: float | None  # then turned clockwise by these degrees,
    scale: float | None  # and enlarged by this factor.
    shape_agreement: float  # Eq. 7, matched
    aligned_shape_agreement: float  # Eq. 7, aligned
    color_distance: float  # Eq. 8
    classic_similarity: float  # the cosine of the `classic` histograms
