"""What recognition reports. The fields are the keys of the JSON output."""

from dataclasses import dataclass, field
from typing import TypeAlias

from cbir_index.records import Box, Skipped

Grid: TypeAlias = list[list[str | None]]  # rows of cells; None is "unknown"


@dataclass(frozen=True)
class FoundObject:
    label: str
    probability: float  # percent; the object counts as present from 50
    box: Box


@dataclass(frozen=True)
class Recognition:
    """`concepts` holds shares of the known cells, in percent. It and `objects` are best first."""

    path: str | None
    grid: Grid
    concepts: dict[str, float]
    objects: list[FoundObject]
    overlays: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TeachReport:
    """Counts of examples. `unchanged` ones had been taught before."""

    added: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Label:
    kind: str
    label: str
    examples: int
