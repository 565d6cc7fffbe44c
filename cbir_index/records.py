"""The results that `Collection` returns. Their fields are the keys of the JSON output."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeAlias

Box: TypeAlias = tuple[int, int, int, int]  # x, y, width, height in the upright, full-size image

_MOST_LISTED = 10


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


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
        """Many files that lack an extra for the same reason share a line."""
        counts, lines = Counter(each.reason for each in self.skipped), []
        for each in self.skipped:
            many = counts[each.reason] > _MOST_LISTED and "pip install" in each.reason
            what = f"{counts[each.reason]:,} files" if many else each.path
            lines.append(f"skipped {what}: {each.reason}")
        return [*dict.fromkeys(lines), *self.notices]


@dataclass(frozen=True)
class Hit:
    """`shape_agreement` and `color_distance` are None in a search without a query image."""

    rank: int
    path: str
    score: float
    shape_agreement: float | None
    color_distance: float | None
    selection_rate: float
    image_id: int
    copy: str | None = None  # with `copies=True`: what kind of copy the hit is
    box: Box | None = None  # for a crop: where it lies in the original
    similarity: float | None = None  # the plain cosine, before feedback and the graph
    missing: bool = False  # whether the file is not there now
    at: float | None = None  # seconds into a video
    taken_at: datetime | None = None
    width: int = 0
    height: int = 0
    bytes: int = 0
    attached: dict[str, Any] = field(default_factory=dict, hash=False)  # the user's own columns
    likely: bool | None = None  # in a search by words: whether it probably shows what they say

    def _repr_html_(self) -> str:
        from cbir_index.pages.hits import hit_html

        return hit_html(self)


@dataclass(frozen=True)
class SearchResult:
    """`search_id` is None if the search was not recorded."""

    search_id: str | None
    method: str
    hits: list[Hit]
    notices: list[str]
    query: str = field(default="", compare=False)  # as the log names it
    error: str | None = None  # in a batch: why this query failed

    def _repr_html_(self) -> str:
        return SearchResults([self])._repr_html_()


class SearchResults(list[SearchResult]):
    """A batch. Its `notices` are about no single query."""

    notices: Sequence[str] = ()

    def _repr_html_(self) -> str:
        from cbir_index.pages.hits import results_html

        return results_html(self)


@dataclass(frozen=True)
class Judgment:
    """The state of a hit after `select` or `reject`. `relevant` is None once it is unmarked."""

    search_id: str
    rank: int
    path: str | None
    relevant: bool | None


@dataclass(frozen=True)
class Measurement:
    method: str
    metric: str
    value: float
    p_value: float | None = None  # of a paired t-test against the first method
    query: str | None = None  # None for the mean over all queries


class Measurements(list[Measurement]):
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


@dataclass(frozen=True)
class CheckReport:
    """`ok` tells whether the collection is sound now: it had no problems, or they are repaired."""

    ok: bool
    problems: list[str]
    repairs: list[str]
    owed: list[str] = field(default_factory=list)  # descriptions that `index` has yet to make
