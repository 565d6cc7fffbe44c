"""What `attach` and the album commands return."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class LeftOut:
    """A row of an attached file. In Parquet, `line` is the row's number."""

    line: int
    name: str
    reason: str


@dataclass(frozen=True)
class AttachReport:
    """`attached` counts images, `columns` gives SQL types, and `clashing` gives new names."""

    attached: int = 0
    key: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    unmatched: list[LeftOut] = field(default_factory=list)
    ambiguous: list[LeftOut] = field(default_factory=list)
    clashing: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Album:
    """`absent` counts its images that have left the collection. `cover` is the first one's id."""

    name: str
    images: int
    absent: int
    cover: int | None


@dataclass(frozen=True)
class AlbumChange:
    """The ids of the images that came into an album or left it, and how many it now has."""

    album: str
    changed: list[int]
    images: int
    notices: list[str] = field(default_factory=list)
