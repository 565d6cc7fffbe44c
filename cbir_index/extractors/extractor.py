"""What an extractor is, what it is given, and what it gives."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from cbir_index.arrays import Array, Ints, Pixels, spread_ranges
from cbir_index.errors import ImageError, UsageError
from cbir_index.limits import WORKING_SIDE

if TYPE_CHECKING:
    from cbir_index.images.decode import Picture
    from cbir_index.media.metadata import Metadata

# By name, arrays with the same number of rows. An array of objects holds `bytes` of any length.
Columns: TypeAlias = dict[str, Array]
Tagged: TypeAlias = "tuple[Metadata, int]"  # with the stamp of the sidecars that were read
Shared = TypeVar("Shared")

# The columns that any extractor may add to its own.
ITEM = "item"  # the position of each row's item in the batch; without it, each item has one row
BOX = "box"  # x, y, width and height, as fractions of the picture
AT = "at"  # seconds into a video, where that is not the time of the item's frame


class RereadError(Exception):
    """The file of an item could not be decoded a second time."""

    def __init__(self, path: str, cause: ImageError) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause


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
        """Upright sRGB, at most as large as the extractor's `side`."""
        return self.picture.pixels

    def shared(self, compute: Callable[[Pixels], Shared], key: Hashable = None) -> Shared:
        """A step that several extractors of one `side` need, computed once."""
        if (key := key or compute) not in self._shared:
            self._shared[key] = compute(self.pixels)
        return self._shared[key]

    def shrunk(self, side: int) -> "Item":
        if max(self.pixels.shape[:2]) <= side:
            return self
        return self.shared(
            lambda _: replace(self, picture=self.picture.shrunk(side), _shared={}), side
        )

    def enlarged(self, side: int) -> Pixels:
        """The picture at up to `side` pixels, decoded again if the file has more than it holds.

        Unlike a large `Extractor.side`, it costs nothing for other items and other extractors.
        """
        from cbir_index.images.decode import load_picture

        wanted = min(side, max(self.picture.width, self.picture.height))
        if self.path is None or wanted <= max(self.pixels.shape[:2]):
            return self.shrunk(side).pixels
        try:
            return load_picture(self.path, side=side, at=self.at, previews=True).pixels
        except ImageError as error:
            raise RereadError(self.path, error) from error


class Rows(NamedTuple):
    """What an extractor gave for some items, in their order."""

    columns: Columns
    counts: Ints  # of each item's rows
    versions: Ints  # of the extractor, for each item

    def take(self, items: Ints) -> "Rows":
        ends = np.cumsum(self.counts, dtype=np.int64)[items]
        rows = spread_ranges(ends - self.counts[items], ends)[1]
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Rows(columns, self.counts[items], self.versions[items])

    @staticmethod
    def joined(parts: Sequence["Rows"]) -> "Rows":
        filled = [each.columns for each in parts if each.counts.any()]  # Others have no shape.
        columns = {name: np.concatenate([x[name] for x in filled]) for name in (*filled, {})[0]}
        counts, versions = (np.concatenate(each) for each in [*zip(*parts, strict=True)][1:])
        return Rows(columns, counts, versions)


@dataclass(frozen=True)
class Extractor:
    """Derives a table from pictures: `describe` gives its `columns` for a batch of items.

    It sees them at up to `side` pixels. One that is `on_demand` runs only when something asks.
    Rows of an older `version` serve until the next `index` has made them again, so where old and
    new rows cannot be compared, give the extractor and its columns new names.
    """

    name: str
    version: int
    columns: tuple[str, ...]
    describe: Callable[[Sequence[Item]], Columns]
    side: int = WORKING_SIDE
    on_demand: bool = False

    def rows(self, items: Sequence[Item]) -> Rows:
        described = self.describe([each.shrunk(self.side) for each in items])
        return self.checked({name: _array(each) for name, each in described.items()}, len(items))

    def checked(self, made: Columns, count: int) -> Rows:
        """What `describe` gave for so many items, as their rows."""
        owners = np.arange(count) if ITEM in self.columns else made.pop(ITEM, np.arange(count))
        if (
            made.keys() - {BOX, AT} != {*self.columns} - {BOX, AT}
            or any(each.shape[:1] != owners.shape for each in made.values())
            or not np.isin(owners, np.arange(count)).all()
            or (
                len(owners) and BOX in made.keys() - {*self.columns} and made[BOX].shape[1:] != (4,)
            )
        ):
            raise UsageError(
                f"the extractor {self.name} must return a row for each item in each of its "
                f'columns, {", ".join(self.columns)}; or any rows, with their "{ITEM}" '
                f'and perhaps a "{BOX}" of four numbers'
            )
        if (np.diff(owners) < 0).any():
            made = {name: each[np.argsort(owners, kind="stable")] for name, each in made.items()}
        counts = np.bincount(owners.astype(np.int64), minlength=count)
        return Rows(made, counts, np.full(count, self.version))


def describe_items(items: Sequence[Item], extractors: Iterable[Extractor]) -> Columns:
    """The columns of all these extractors."""
    return {name: rows for each in extractors for name, rows in each.rows(items).columns.items()}


def _array(values: Any) -> Array:
    """NumPy would give a list of `bytes` one length, and drop the zeros that they end with."""
    listed_bytes = isinstance(values, list) and values and isinstance(values[0], bytes)
    return np.asarray(values, object if listed_bytes else None)
