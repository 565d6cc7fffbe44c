"""Whether a picture is plainly a lesser copy of another: whole, unaltered, and made from it.

The copy is made again from the kept picture, and the two are compared at the copy's full size.
Each limit lies just past what unedited copies reach in `tools/benchmarks/copies.py spares`.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Pixels
from cbir_index.copies.spares.edit_detection import alteration, plain_edit
from cbir_index.copies.spares.inventory import Coding
from cbir_index.copies.spares.reencoding import as_upright, compressed, distance, resized_like
from cbir_index.images.decode import load_picture
from cbir_index.media.decoders.base import WantedSize
from cbir_index.media.decoders.registry import open_media
from cbir_index.media.source import open_bytes

SOURCE = "the other seems to be made from it"
_DOUBT = "nothing shows which of the two was made from the other"

MOST_AT_ONCE = 4  # comparisons, each of which can hold several hundred megabytes
LONGEST_SIDE = 8192  # of a copy. A larger kept picture is shrunk to it, to bound the memory.
_LEAST_SIDE = 16
_SOME_ROWS = 192
_OFF_GRID = np.s_[3:-3, 3:-3]  # takes a picture off JPEG's blocks
# What was made from a JPEG snaps back when it is compressed on that JPEG's blocks: it loses less
# than this share of what it loses off them.
_SNAPS_BACK = 0.8
_NEARLY_EXACT = 0.3  # the misfit of a re-encoding, as a share of the difference that it explains
_AS_EXPECTED = 1.25  # times the loss of the re-encoding
_COARSER = 1.15  # times the kept file's steps


class _Side(NamedTuple):
    pixels: Pixels
    coding: Coding

    @property
    def coarseness(self) -> float:
        tables = self.coding.tables
        return float(np.mean(tables[min(tables)])) if tables else 0


class _Reencoding:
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
    readers = [_in_srgb]
    # Programs shrink a phone's wide-gamut photo as it is stored, and keep or drop its profile.
    if kept_coding.profile and coding.profile in (None, kept_coding.profile):
        readers.insert(0, _unconverted)
    for read in readers:
        copy, kept = read(copy_path), read(kept_path)
        if copy is None or kept is None:
            objection: str | None = "one of them has transparency"
        else:
            objection = _objection(_Side(copy, coding), _Side(kept, kept_coding), stripped=stripped)
        if objection in (None, SOURCE):
            break
    return objection


def _in_srgb(path: str) -> Pixels | None:
    """None if any of it is transparent."""
    picture = load_picture(path, side=LONGEST_SIDE)
    return picture.pixels if picture.alpha is None else None


def _unconverted(path: str) -> Pixels | None:
    """Upright, but without regard to its profile. None unless it is plain and fits."""
    with open_bytes(path) as stream, open_media(stream, path) as media:
        frame = media.frame(WantedSize(lambda size: Fraction(1)))
        if frame.image.mode != "RGB" or max(frame.size) > LONGEST_SIDE:
            return None
        return as_upright(np.asarray(frame.image), frame.turn)


def _objection(copy: _Side, kept: _Side, *, stripped: bool) -> str | None:
    (height, width), (kept_height, kept_width) = copy.pixels.shape[:2], kept.pixels.shape[:2]
    if min(height, width) < _LEAST_SIDE:
        return "it is too small to compare"
    if abs(height * kept_width - width * kept_height) > max(kept_width, kept_height):
        return "its proportions differ"  # by more than rounding to whole pixels
    if edit := plain_edit(copy.pixels, kept.pixels):
        return edit
    reencoded = _Reencoding(copy, kept)
    doubt = _doubt(copy, kept, reencoded, stripped=stripped)
    if doubt == SOURCE:
        return doubt
    # A doubt keeps it anyway, and the middle rows are enough to look for a better reason.
    rows = np.s_[max(0, height // 2 - _SOME_ROWS) : height // 2 + _SOME_ROWS] if doubt else np.s_[:]
    return alteration(copy.pixels[rows], reencoded.resized[rows], reencoded.pixels[rows]) or doubt


def _doubt(copy: _Side, kept: _Side, reencoded: _Reencoding, *, stripped: bool) -> str | None:
    """The kept file may be the derived one: enlarged, or saved at a higher quality.

    A camera's data speak against that, but they can be added too.
    """
    same_size = copy.pixels.shape == kept.pixels.shape
    if same_size and copy.coarseness <= _COARSER * kept.coarseness:
        same_pixels = not reencoded.difference
        return None if stripped and (same_pixels or reencoded.is_nearly_exact) else _DOUBT
    if not stripped and _Reencoding(kept, copy).is_nearly_exact:
        return SOURCE
    if copy.coding.lossless:
        return None if not reencoded.misfit and (stripped or kept.coding.lossless) else _DOUBT
    if not copy.coding.tables:
        return None if stripped else _DOUBT
    loss, shifted = (
        distance(reencoded.pixels, reencoded.resized),
        reencoded.resized[_OFF_GRID].copy(),
    )
    if loss < _SNAPS_BACK * distance(compressed(shifted, copy.coding), shifted):
        return SOURCE if reencoded.misfit < reencoded.difference / 2 else _DOUBT
    expected = (
        reencoded.is_nearly_exact if same_size else reencoded.difference <= _AS_EXPECTED * loss
    )
    return None if expected or stripped else _DOUBT
