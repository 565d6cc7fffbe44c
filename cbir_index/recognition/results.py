"""What recognition reports. The fields are the keys of the JSON output."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeAlias

from cbir_index.records import Box
from cbir_index.reports import Skipped

Grid: TypeAlias = list[list[str | None]]  # rows of cells; None is "unknown"


@dataclass(frozen=True)
class FoundObject:
    label: str
    probability: float  # percent; the object counts as present from 50
    box: Box


@dataclass(frozen=True)
class Recognition:
    """`concepts` holds shares of the picture in percent, or under `paper` of its known cells.

    It and `objects` are best first.
    """

    path: str | None
    grid: Grid
    concepts: dict[str, float]
    objects: list[FoundObject]
    overlays: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TeachReport:
    """Counts of examples. `unchanged` ones had been taught before, and `replaced` ones gave the
    same region another concept.
    """

    added: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    replaced: int = 0


@dataclass(frozen=True)
class TaughtExample:
    id: int
    kind: str
    label: str
    source: str | None
    box: tuple[float, ...] | None  # x, y, width and height in parts of the picture; None for all
    taught_at: datetime


@dataclass(frozen=True)
class Label:
    kind: str
    label: str
    examples: int
