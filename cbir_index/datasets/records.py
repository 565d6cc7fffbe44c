"""What `vectors`, `audit` and `clusters` return."""

from dataclasses import dataclass, field

from cbir_index.arrays import Array, Floats, Ints

MISLABELLED, OUTLIER, BLURRED, BLANK = "mislabelled", "outlier", "blurred", "blank"


@dataclass(frozen=True, eq=False)
class Vectors:
    """A row for each image, and for each indexed frame of a video, whose time is `at`."""

    space: str
    image_ids: Ints
    paths: list[str] = field(repr=False)
    vectors: Array
    at: Floats
    notices: list[str]


@dataclass(frozen=True)
class VectorFile:
    """What `vectors` wrote to `path`."""

    path: str
    space: str
    rows: int
    dimensions: int
    notices: list[str]


@dataclass(frozen=True)
class Flag:
    """`score` is 0.5 for a barely flagged image, and nears 1 for a sure one."""

    path: str
    problem: str
    score: float
    suggestion: str | None  # the label that a mislabelled image should have
    label: str | None  # the one that it has
    image_id: int


@dataclass(frozen=True)
class Member:
    """An image in a cluster. `similarity` is its cosine with the cluster's centre."""

    cluster: int
    path: str
    name: str | None  # of the cluster, in a collection with words
    similarity: float
    image_id: int
