"""The types that the results of all parts share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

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
class Judgment:
    """The state of a hit after `select` or `reject`. `relevant` is None once it is unmarked."""

    search_id: str
    rank: int
    path: str | None
    relevant: bool | None
