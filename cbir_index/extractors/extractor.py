"""What an extractor is, and what it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from cbir_index.arrays import Array, Pixels
from cbir_index.errors import UsageError

if TYPE_CHECKING:
    from cbir_index.images.decode import Picture
    from cbir_index.media.metadata import Metadata

# By name, a row for each item; or one item's rows. An array of objects holds `bytes` of any length.
Columns: TypeAlias = dict[str, Array]
Tagged: TypeAlias = "tuple[Metadata, int]"  # with the stamp of the sidecars that were read
Shared = TypeVar("Shared")


@dataclass
class Item:
    """A decoded file, or the frame `at` so many seconds into a video."""

    picture: "Picture"
    path: str | None = None
    at: float | None = None
    tagged: "Tagged | None" = None  # of a file that is being indexed
    _shared: dict[object, Any] = field(default_factory=dict)

    @property
    def pixels(self) -> Pixels:
        """The working image: upright sRGB, at most 256 pixels a side."""
        return self.picture.pixels

    def shared(self, compute: Callable[[Pixels], Shared]) -> Shared:
        """A step that several extractors need, computed once."""
        if compute not in self._shared:
            self._shared[compute] = compute(self.pixels)
        return self._shared[compute]


@dataclass(frozen=True)
class Extractor:
    """Rows of an older `version` serve until the next `index` has made them again.

    Where old and new rows cannot be compared, give the extractor and its columns new names.
    """

    name: str
    version: int
    columns: tuple[str, ...]
    describe: Callable[[Sequence[Item]], Columns]


def describe_items(items: Sequence[Item], extractors: Sequence[Extractor]) -> Columns:
    columns: Columns = {}
    for extractor in extractors:
        made = {name: np.asarray(rows) for name, rows in extractor.describe(items).items()}
        if made.keys() != set(extractor.columns) or {*map(len, made.values())} != {len(items)}:
            raise UsageError(
                f"the extractor {extractor.name} must return a row for each item in each of "
                f"its columns, {', '.join(extractor.columns)}"
            )
        columns |= made
    return columns
