"""Whether a picture is plainly a lesser copy of another: whole, unaltered, and made from it.

Each is made again from the other. A real copy differs from its re-encoding by what compression
loses, and its source holds detail that no enlargement of the copy has.
The limits lie between what reductions and enlargements reach in `tools.benchmarks.copies resized`.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Pixels
from cbir_index.copies.spares.edit_detection import UNPROVEN, alteration, plain_edit
from cbir_index.copies.spares.inventory import Coding
from cbir_index.copies.spares.reencoding import Reencoding, is_lossy_webp
from cbir_index.copies.spares.resampling import middle_rows
from cbir_index.images.decode import load_picture
from cbir_index.media.decoders.base import Orientation, WantedSize
from cbir_index.media.decoders.registry import open_media
from cbir_index.media.source import open_bytes

SOURCE = "the other seems to be made from it"
UNDECIDED = "nothing shows which of the two was made from the other"
DOUBTS = UNDECIDED, UNPROVEN  # the objections that claim no edit

MOST_AT_ONCE = 4  # comparisons, each of which can hold several hundred megabytes
LONGEST_SIDE = 8192  # of a copy. A larger kept picture is shrunk to it, to bound the memory.
_LEAST_SIDE = 16
_COARSER = 1.15  # times the kept file's steps
# Of `Reencoding.residual`: what a real copy has, and what shows detail that the source lacks.
_LEAST_RESIDUAL, _MOST_RESIDUAL, _MORE_DETAIL = 0.8, 1.3, 1.7
# Of `Reencoding.grid_loss`: the picture surely bears the other's blocks, or surely does not.
_ON_GRID, _OFF_GRID = 0.8, 0.9


class _Side(NamedTuple):
    pixels: Pixels
    coding: Coding

    @property
    def coarseness(self) -> float:
        tables = self.coding.tables
        return float(np.mean(tables[min(tables)])) if tables else 0

    def made_from(self, source: "_Side", *, in_part: bool = False) -> Reencoding:
        """Its re-encoding, turned as it lies in its file, where the blocks of compression start."""
        model, pixels = (_as_stored(each.pixels, self.coding.turn) for each in (self, source))
        if in_part and not is_lossy_webp(self.coding):  # whose quality only the whole shows
            model, pixels = middle_rows(model, pixels)
        return Reencoding(model, self.coding, pixels)


def pixel_objection(
    copy_path: str, coding: Coding, kept_path: str, kept_coding: Coding, *, stripped: bool
) -> str | None:
    """Why the pixels are no lesser copy of the kept ones, or None if they are.

    `stripped` says that only the kept file has a camera's data. It counts where pixels are equal.
    """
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
    """The picture in sRGB, or None if any of it is transparent."""
    picture = load_picture(path, side=LONGEST_SIDE)
    return picture.pixels if picture.alpha is None else None


def _unconverted(path: str) -> Pixels | None:
    """The upright picture without regard to its profile, or None unless it is plain and fits."""
    with open_bytes(path) as stream, open_media(stream, path) as media:
        frame = media.frame(WantedSize(lambda size: Fraction(1)))
        if frame.image.mode != "RGB" or max(frame.size) > LONGEST_SIDE:
            return None
        return _as_upright(np.asarray(frame.image), frame.turn)


def _as_stored(pixels: Pixels, turn: Orientation) -> Pixels:
    flipped = pixels[:: -1 if turn.down else 1, :: -1 if turn.across else 1]
    return np.ascontiguousarray(flipped.swapaxes(0, 1) if turn.transposed else flipped)


def _as_upright(pixels: Pixels, turn: Orientation) -> Pixels:
    turned = pixels.swapaxes(0, 1) if turn.transposed else pixels
    return np.ascontiguousarray(turned[:: -1 if turn.down else 1, :: -1 if turn.across else 1])


def _objection(copy: _Side, kept: _Side, *, stripped: bool) -> str | None:
    (height, width), (kept_height, kept_width) = copy.pixels.shape[:2], kept.pixels.shape[:2]
    if min(height, width) < _LEAST_SIDE:
        return "it is too small to compare"
    if abs(height * kept_width - width * kept_height) > max(kept_width, kept_height):
        return "its proportions differ"  # by more than rounding to whole pixels
    if edit := plain_edit(copy.pixels, kept.pixels):
        return edit
    if np.array_equal(copy.pixels, kept.pixels):
        return _among_equals(copy.coding, kept.coding, stripped=stripped)
    forth = copy.made_from(kept)
    resized = copy.pixels.shape != kept.pixels.shape
    if resized and forth.grid_loss < _ON_GRID and forth.residual < _LEAST_RESIDUAL:
        return SOURCE
    doubt = _doubt(copy, kept, forth)
    if doubt == SOURCE or (doubt == UNDECIDED and resized):  # An enlargement explains the rest.
        return doubt
    edit = alteration(forth)
    return (doubt or edit) if edit in (None, UNPROVEN) else edit


def _among_equals(copy: Coding, kept: Coding, *, stripped: bool) -> str | None:
    """The objection where the pixels are the same. A lossless file was decoded from a lossy one."""
    if kept.lossless and not copy.lossless:
        return SOURCE
    return None if stripped else UNDECIDED if copy.lossless == kept.lossless else UNPROVEN


def _doubt(copy: _Side, kept: _Side, forth: Reencoding) -> str | None:
    """Why the kept file may be the derived one: enlarged, or saved at a higher quality."""
    explained = _LEAST_RESIDUAL < forth.residual < _MOST_RESIDUAL and forth.grid_loss > _OFF_GRID
    exact = forth.is_nearly_exact and forth.grid_loss > _ON_GRID
    same_size = copy.pixels.shape == kept.pixels.shape
    coarser = copy.coarseness > _COARSER * kept.coarseness or is_lossy_webp(copy.coding)
    if exact and not copy.coding.lossless and (coarser or not same_size):
        return None
    back = kept.made_from(copy, in_part=True)
    if back.is_nearly_exact and back.grid_loss > forth.grid_loss:
        return SOURCE
    if same_size:
        return UNPROVEN if back.grid_loss < min(_ON_GRID, forth.grid_loss) else UNDECIDED
    if back.residual < (_MOST_RESIDUAL if explained else _MORE_DETAIL):
        return UNDECIDED if explained else SOURCE
    proven = exact if copy.coding.lossless else explained
    return None if proven else UNPROVEN
