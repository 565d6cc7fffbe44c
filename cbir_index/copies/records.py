"""What `duplicates` and `compare` return."""

from dataclasses import dataclass

from cbir_index.records import Box

SAME_FILE, EDITED_COPY, CROP, DIFFERENT = "same file", "edited copy", "crop", "different"
EXACT, EDITED = "exact", "edited"


@dataclass(frozen=True)
class DuplicateGroup:
    """`paths` has the best copy first, and deleting the others would free `freeable_bytes`.

    `kind` is "exact" if all the files have the same bytes, and else "edited".
    """

    kind: str
    paths: list[str]
    freeable_bytes: int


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
