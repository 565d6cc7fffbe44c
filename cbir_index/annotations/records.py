"""What `attach` returns."""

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
