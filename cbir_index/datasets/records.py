"""What `vectors`, `audit` and `clusters` return."""

from dataclasses import dataclass, field

from cbir_index.arrays import Array, Floats, Ints

MISLABELLED, OUTLIER, BLURRED, BLANK = "mislabelled", "outlier", "blurred", "blank"


@dataclass(frozen=True, eq=False)
class Vectors:
    """A row for each image, and for each indexed frame of a video, whose time is `at`.

    A space with several rows an image gives them all. If the `rows` were written to the file
    `path`, the last four fields hold none of them.
    """

    path: str | None
    space: str
    rows: int
    dimensions: int
    notices: list[str]
    image_ids: Ints
    paths: list[str] = field(repr=False)
    vectors: Array
    at: Floats


@dataclass(frozen=True)
class Flag:
    """An image with a problem. `score` is 0.5 if it is barely flagged, and nears 1 if surely."""

    path: str
    problem: str
    score: float
    suggestion: str | None  # the label that a mislabelled image should have
    label: str | None  # the one that it has
    image_id: int
    by: str = "folder"  # where labels came from: "folder", "none" or an attached column


@dataclass(frozen=True)
class Member:
    """An image in a cluster. `similarity` is its cosine with the cluster's centre."""

    cluster: int
    path: str
    name: str | None  # of the cluster, in a collection with words
    similarity: float
    image_id: int
