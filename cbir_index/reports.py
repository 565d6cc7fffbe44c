"""What `Collection` returns about itself. Their fields are the keys of the JSON output."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from cbir_index.records import Results

_MOST_LISTED = 10


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str
    extra: str | None = None  # that would read it


@dataclass(frozen=True)
class PassedOver:
    """`kind` is one that the `extra` would read, a reason for leaving paths out, or a suffix."""

    kind: str
    count: int
    extra: str | None = None


@dataclass(frozen=True)
class IndexReport:
    added: int
    updated: int
    moved: int
    removed: int
    unchanged: int
    skipped: list[Skipped]
    notices: list[str]
    retagged: int = 0  # files whose metadata alone was read again
    passed_over: list[PassedOver] = field(default_factory=list)

    @property
    def changed(self) -> bool:
        return any((self.added, self.updated, self.moved, self.removed, self.retagged))

    def messages(self) -> list[str]:
        """A line for each skipped file and notice. Many files that need one extra share a line."""
        counts, lines = Counter(each.reason for each in self.skipped), []
        for each in self.skipped:
            many = counts[each.reason] > _MOST_LISTED and each.extra
            what = f"{counts[each.reason]:,} files" if many else each.path
            lines.append(f"skipped {what}: {each.reason}")
        return [*dict.fromkeys(lines), *self.notices]


@dataclass(frozen=True)
class Measurement:
    method: str
    metric: str
    value: float
    p_value: float | None = None  # of a paired t-test against the first method
    query: str | None = None  # None for the mean over all queries


class Measurements(Results[Measurement]):
    run: Sequence[str] = ()  # with `trec=True`: the lines of the method's TREC run


@dataclass(frozen=True)
class Info:
    path: str
    format: int
    images: int
    skipped: int
    model: str | None
    default_method: str
    methods: list[str]
    folders: list[str]
    segments: int
    disk_bytes: int
    words: str | None = None
    excluded: list[str] = field(default_factory=list)  # patterns
    missing: int = 0  # of the images, those whose files `index` could not find
    ocr: str | None = None  # the models that read writing: "default", or their folder


@dataclass(frozen=True)
class CheckReport:
    """`ok` tells whether the collection is sound now: it had no problems, or they are repaired."""

    ok: bool
    problems: list[str]
    repairs: list[str]
    owed: list[str] = field(default_factory=list)  # descriptions that `index` has yet to make
