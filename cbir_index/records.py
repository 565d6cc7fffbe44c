"""The results of searching and marking. Their fields are the keys of the JSON output."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeAlias, TypeVar

Box: TypeAlias = tuple[int, int, int, int]  # x, y, width, height in the upright, full-size image
Row = TypeVar("Row")


class Results(list[Row]):
    """A list of results, with the `notices` that are about all of them.

    `html` draws the list in a notebook.
    """

    def __init__(
        self,
        rows: Iterable[Row] = (),
        notices: Iterable[str] = (),
        html: Callable[[Sequence[Row]], str] | None = None,
    ) -> None:
        super().__init__(rows)
        self.notices, self._html = list(notices), html

    def _repr_html_(self) -> str | None:
        return self._html(self) if self._html else None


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
    """A search's hits, which it counts and iterates. `search_id` is None if it was not recorded."""

    search_id: str | None
    method: str
    hits: list[Hit]
    notices: list[str]
    query: str = field(default="", compare=False)  # as the log names it
    error: str | None = None  # in a batch: why this query failed

    def __len__(self) -> int:
        return len(self.hits)

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def _repr_html_(self) -> str:
        return searches_html([self])


def searches_html(results: Sequence[SearchResult]) -> str:
    from cbir_index.pages.hits import results_html

    return results_html(results)


@dataclass(frozen=True)
class Judgment:
    """The state of a hit after `select` or `reject`. `relevant` is None once it is unmarked."""

    search_id: str
    rank: int
    path: str | None
    relevant: bool | None
