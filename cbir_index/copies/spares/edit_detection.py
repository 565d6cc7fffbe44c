"""Signs that a copy was edited: differences that shrinking and compression do not explain.

Each limit lies just past what unedited copies reach in `tools/benchmarks/copies.py spares`.
"""

from typing import NamedTuple

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Pixels
from cbir_index.copies.matching.alignment import correlation
from cbir_index.images.decode import shrink

_BAND = 512  # rows at a time, to bound the memory
_STEP = 4  # pixels between samples
_TONES = 8
_MINIATURE = 8  # pixels a side
_RETONED = "its tones or colors differ"

_PLAIN_SHIFT = 4  # grey levels
_SAME_LAYOUT = 0.9  # a correlation
_MOST_SHIFT = 0.7  # grey levels, in any range of tones or colors
_MOST_SATURATION, _MOST_SHARPENING = 0.03, 0.1  # shares
_MOST_GRAIN = 0.065  # extra energy in the quiet parts, as a share of that of compression
_MOST_ERROR = 1.3  # times that of compression
# The side of a spot in pixels, and the grey levels by which it may differ without a cause.
_SPOTS = (3, 3.0), (9, 1.5), (27, 1.0)
_NOISE_ROOM, _KERNEL_ROOM = 1.5, 1.5
# Where the re-encoding fits all but exactly, a far smaller misfit stands out.
_LEAST_OUTLIER, _OUTLIER_RATIO = 0.4, 100


class _Samples(NamedTuple):
    """Means around sampled pixels. The first two have a column for luma and two for color."""

    source: Floats
    shift: Floats  # from the re-encoding to the copy
    detail: Floats  # the energy of the source's finest detail
    sharpening: Floats  # that detail times the shift
    error: Floats  # the energy of the copy's difference from the source
    noise: Floats  # and that of the re-encoding's
    spot: Floats  # the local difference, as a share of what is allowed there


def plain_edit(copy: Pixels, source: Pixels) -> str | None:
    """What even their miniatures show. That spares most edits the full comparison."""
    small = [shrink(each, (_MINIATURE,) * 2).astype(np.float32) for each in (copy, source)]
    if np.abs(small[0] - small[1]).mean() < _PLAIN_SHIFT:
        return None
    if correlation(*(each.mean(axis=2) - each.mean() for each in small)) < _SAME_LAYOUT:
        return "it is turned, reframed or painted over"
    return _RETONED


def alteration(copy: Pixels, source: Pixels, reencoded: Pixels) -> str | None:
    """What was changed in `copy`. `reencoded` is `source` after the copy's compression."""
    bands = (np.array_split(each, 1 + len(each) // _BAND) for each in (copy, source, reencoded))
    found = _Samples(*map(np.concatenate, zip(*map(_sample, *bands), strict=True)))
    colors = found.source[:, 1:] - 128
    saturation = np.mean(colors * found.shift[:, 1:]) / (np.mean(colors * colors) + 10)
    if _tone_shift(found) > _MOST_SHIFT or abs(saturation) > _MOST_SATURATION:
        return _RETONED
    if abs(found.sharpening.mean()) > _MOST_SHARPENING * (found.detail.mean() + 0.5):
        return "it is sharper or softer"
    excess = (found.error - found.noise) / (found.noise + 2)
    lossy = excess[found.noise > 1]
    usual = max(0, np.percentile(lossy, 80)) if len(lossy) else 0
    if found.spot.max() > 1 or excess.max() > _LEAST_OUTLIER + _OUTLIER_RATIO * usual:
        return "a part of it differs"
    quiet = found.detail <= np.percentile(found.detail, 30)
    grain = np.median(excess[quiet])
    if grain > _MOST_GRAIN or found.error.mean() > _MOST_ERROR**2 * (found.noise.mean() + 1):
        return "its detail differs by more than compression explains"
    return None


def _sample(*pictures: Pixels) -> _Samples:
    copy, source, reencoded = (
        cv2.cvtColor(x, cv2.COLOR_RGB2YCrCb).astype(np.float32) for x in pictures
    )
    error, noise, shift = copy - source, reencoded - source, copy - reencoded
    detail = source - cv2.GaussianBlur(source, (5, 5), 1)
    spots = cv2.dilate(_spots(error, noise, detail), np.ones((_STEP + 1,) * 2, np.uint8))
    return _Samples(
        source=_means(source, 9).reshape(-1, 3),
        shift=_means(shift, 9).reshape(-1, 3),
        detail=_means(detail[..., 0] ** 2, 12).ravel(),
        sharpening=_means(detail[..., 0] * shift[..., 0], 12).ravel(),
        error=_energy(error),
        noise=_energy(noise),
        spot=spots[::_STEP, ::_STEP].max(axis=2).ravel(),
    )


def _energy(values: Floats) -> Array:
    return _means(cv2.transform(values * values, np.ones((1, 3))), 8).ravel()


def _means(values: Array, side: int) -> Array:
    return cv2.blur(values, (side, side))[::_STEP, ::_STEP].copy()


def _spots(error: Floats, noise: Floats, detail: Floats) -> Array:
    """Another kernel than the re-encoding's would differ most where the detail is strong."""
    busy = cv2.sqrt(np.abs(cv2.blur(detail * detail, (5, 5))))
    worst = np.zeros_like(error)
    for side, floor in _SPOTS:
        found, explained = (np.abs(cv2.blur(each, (side, side))) for each in (error, noise))
        room = _NOISE_ROOM * explained + _KERNEL_ROOM / side * busy
        nearby = cv2.dilate(room, np.ones((side + 14, side + 14), np.uint8))
        np.maximum(worst, found / (floor + nearby), out=worst)
    return worst


def _tone_shift(found: _Samples) -> float:
    """The largest mean shift of any channel, within a range of any channel's values."""
    ranges = (found.source * (_TONES / 256)).astype(int).clip(0, _TONES - 1).T
    chance = 1 + 12 * float(found.noise.mean()) ** 0.5  # Few samples shift by noise alone.
    return max(
        float(np.abs(np.bincount(each, shifts) / (np.bincount(each) + chance)).max())
        for each in ranges
        for shifts in found.shift.T
    )
