"""The settings of recognition, and checks of what users give for them."""

import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from numbers import Integral
from typing import TypedDict

from cbir_index.errors import ImageError, NotFoundError, UsageError
from cbir_index.extractors.region_features.record import GRID
from cbir_index.media.source import PathLike
from cbir_index.text import composed

KINDS = CONCEPT, OBJECT = ("concept", "object")
METHODS = ("paper", "classic", "learned")
_MAX_GRID = 10
_MAX_LABEL = 200
_MAX_ID_DIGITS = 19  # of SQLite's integers
PRESENT = 50.0  # the probability, in percent, from which an object counts as present


@dataclass(frozen=True)
class PaperOptions:
    """The parameters of `method="paper"`. A threshold left at None is set from the examples."""

    colors: str = "rgb"
    factor: str = "rd"
    unknown_above: float | None = None
    min_colors: float | None = None
    max_dissimilarity: float | None = None
    min_slope: float = 24.0
    min_piece: int = 15
    exhaustive: bool = False

    def __post_init__(self) -> None:
        check_choice("color system", self.colors, ("rgb", "hsi", "grey"))
        check_choice("deciding factor", self.factor, ("d", "od", "rd"))
        if self.min_colors is not None:
            _check_percent("the least share of colors", self.min_colors)
        if self.max_dissimilarity is not None and not 0 <= self.max_dissimilarity <= 6:
            raise UsageError(f"F runs from 0 to 6, so its limit cannot be {self.max_dissimilarity}")
        if not (self.min_slope > 0 and self.min_piece >= 1):
            raise UsageError("the least slope and the least piece of an edge must be above 0")


class RecognitionOptions(TypedDict, total=False):
    """The keywords of `Collection.recognize`. None stands for the default."""

    method: str | None  # "paper", "classic" or "learned"
    model: PathLike | None  # for "learned", in place of the collection's
    paper: PaperOptions | None
    grid: int | None  # cells a side: 6
    min_probability: float | None  # the percentage from which an object is reported: 50
    overlay: PathLike | None  # a folder for pictures of the findings
    skip: Callable[[ImageError], None] | None  # hears of a list's unreadable images, which then go


def check_choice(what: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise UsageError(f"unknown {what} {value!r}; choose from {', '.join(choices)}")


def check_grid(size: int | None) -> int:
    if size is None:
        return GRID
    if not isinstance(size, Integral) or not 1 <= size <= _MAX_GRID:
        raise UsageError(f"the grid has from 1 to {_MAX_GRID} cells a side, not {size}")
    return int(size)


def check_probability(percent: float | None) -> float:
    return PRESENT if percent is None else _check_percent("the least probability", percent)


def check_label(label: str) -> str:
    """The label as it is stored."""
    text = _spelling(label) if isinstance(label, str) else ""
    if not 0 < len(text) <= _MAX_LABEL or {"Cc", "Cs"} & set(map(unicodedata.category, text)):
        raise UsageError(f"a label is one line of 1 to {_MAX_LABEL} characters, not {label!r}")
    return text


def check_example_id(example: int | str) -> int:
    text = str(example)
    if not (text.isascii() and text.isdigit() and len(text) < _MAX_ID_DIGITS):
        raise UsageError(f"an example's id is a number from `cbir examples`, not {example!r}")
    return int(text)


def known_label(label: str, known: Collection[str]) -> str:
    if _spelling(label) not in known:
        fix = f"the labels are {', '.join(sorted(known))}" if known else "start with `cbir teach`"
        raise NotFoundError(f"{label!r} has not been taught; {fix}")
    return _spelling(label)


def parse_wanted(text: str, known: Collection[str]) -> tuple[str, float]:
    """`LABEL[:PERCENT]` as the label and its least percentage. A label may itself hold a colon."""
    label, colon, number = text.rpartition(":")
    if not colon or _spelling(text) in known:
        return known_label(text, known), 0.0
    label = known_label(label, known)
    try:
        least = float(number.removesuffix("%"))
    except ValueError:
        raise UsageError(f"`has=` takes LABEL or LABEL:PERCENT, not {text!r}") from None
    return label, _check_percent(f"the share of {label}", least)


def _spelling(label: str) -> str:
    return composed(label).strip()


def _check_percent(what: str, value: float) -> float:
    if not 0 <= value <= 100:
        raise UsageError(f"{what} is a percentage from 0 to 100, not {value:g}")
    return value
