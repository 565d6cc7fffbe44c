"""Whether a picture is plainly a lesser copy of another: whole, unaltered, and made from it.

The copy is made again from the kept picture, and the two are compared at the copy's full size.
Each limit lies just past what unedited copies reach in `tools/bench_copies.py spares`.
"""

from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Pixels
from cbir_index.copies.alterations import alteration, plain_edit
from cbir_index.copies.inventory import Coding
from cbir_index.copies.remaking import compressed, distance, resized_like
from cbir_index.images.decode import load_picture

SOURCE = "the other seems to be made from it"
_DOUBT = "nothing shows which of the two was made from the other"

_FULL_SIZE = 1 << 20
_LEAST_SIDE = 16
_OFF_GRID = np.s_[3:-3, 3:-3]  # takes a picture off JPEG's blocks
# What was made from a JPEG snaps back when it is compressed on that JPEG's blocks: it loses less
# than this share of what it loses off them.
_SNAPS_BACK = 0.8
_NEARLY_EXACT = 0.3  # the misfit of a remake, as a share of the difference that it explains
_AS_EXPECTED = 1.25  # times the loss of the remake
_COARSER = 1.15  # times the kept file's steps


class _Side(NamedTuple):
    pixels: Pixels
    coding: Coding

    @property
    def coarseness(self) -> float:
        tables = self.coding.tables
        return float(np.mean(tables[min(tables)])) if tables else 0


class _Remake:
    """One picture at the other's size, and then with its compression too."""

    def __init__(self, model: _Side, source: _Side) -> None:
        self.resized = resized_like(source.pixels, *model)
        self.pixels = compressed(self.resized, model.coding)
        self.difference = distance(model.pixels, self.resized)
        self.misfit = distance(model.pixels, self.pixels)
        self.is_nearly_exact = self.misfit <= _NEARLY_EXACT * self.difference


def pixel_objection(
    copy_path: str, coding: Coding, kept_path: str, kept_coding: Coding, *, stripped: bool
) -> str | None:
    """None for a lesser copy. `stripped` says that only the kept file has a camera's data."""
    pictures = [load_picture(path, side=_FULL_SIZE) for path in (copy_path, kept_path)]
    if any(each.alpha is not None for each in pictures):
        return "one of them has transparency"
    copy, kept = _Side(pictures[0].pixels, coding), _Side(pictures[1].pixels, kept_coding)
    (height, width), (kept_height, kept_width) = copy.pixels.shape[:2], kept.pixels.shape[:2]
    if min(height, width) < _LEAST_SIDE:
        return "it is too small to compare"
    if abs(height * kept_width - width * kept_height) > max(kept_width, kept_height):
        return "its proportions differ"  # by more than rounding to whole pixels
    if edit := plain_edit(copy.pixels, kept.pixels):
        return edit
    remake = _Remake(copy, kept)
    doubt = _doubt(copy, kept, remake, stripped=stripped)
    if doubt == SOURCE:
        return doubt
    return alteration(copy.pixels, remake.resized, remake.pixels) or doubt


def _doubt(copy: _Side, kept: _Side, remake: _Remake, *, stripped: bool) -> str | None:
    """The kept file may be the derived one: enlarged, or saved at a higher quality.

    A camera's data speak against that, but they can be added too.
    """
    same_size = copy.pixels.shape == kept.pixels.shape
    if same_size and copy.coarseness <= _COARSER * kept.coarseness:
        same_pixels = not remake.difference
        return None if stripped and (same_pixels or remake.is_nearly_exact) else _DOUBT
    if not stripped and _Remake(kept, copy).is_nearly_exact:
        return SOURCE
    if copy.coding.lossless:
        return None if not remake.misfit and (stripped or kept.coding.lossless) else _DOUBT
    if not copy.coding.tables:
        return None if stripped else _DOUBT
    loss, shifted = distance(remake.pixels, remake.resized), remake.resized[_OFF_GRID].copy()
    if loss < _SNAPS_BACK * distance(compressed(shifted, copy.coding), shifted):
        return SOURCE if remake.misfit < remake.difference / 2 else _DOUBT
    expected = remake.is_nearly_exact if same_size else remake.difference <= _AS_EXPECTED * loss
    return None if expected or stripped else _DOUBT
