"""Signs that a copy was edited: differences that resizing and compression do not explain.

Each limit lies between what reductions and edits reach in `tools.benchmarks.copies resized`.
"""

from typing import NamedTuple

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Pixels
from cbir_index.copies.matching.alignment import correlation
from cbir_index.copies.spares.reencoding import Reencoding
from cbir_index.images.decode import shrink

UNPROVEN = "it may be a plain copy, but that could not be proven"
_RETONED, _REFRAMED = "its tones or colors differ", "it is turned, reframed or painted over"

_BAND = 512  # rows at a time, to bound the memory
_STEP = 4  # pixels between samples
_TONES = 8
_MINIATURE = 8  # pixels a side
_QUIET = 50  # the percentile of detail under which grain is sought

_PLAIN_SHIFT = 6  # grey levels
_SAME_LAYOUT = 0.9  # a correlation
_MOST_SHIFT = 0.7  # grey levels, in any range of tones or colors
_MOST_SATURATION = 0.03  # a share
_MOST_BLUR, _MOST_SHARPENING = 0.15, 0.022  # of `Reencoding.blur`; a bilinear kernel has 1/12
_MOST_MOVE = 0.6  # pixels
_MOST_GRAIN = 0.23  # extra energy in the quiet parts, as a share of that of compression
_MOST_ERROR = 1.3  # times that of compression
# A spot's side in pixels, and by how much it may differ: levels of luma and of the two chromas,
# and times the noise nearby.
_SPOTS = (2, (3, 4.5, 4.5), 1.25), (9, (1.5, 1.5, 1.5), 1.5), (27, (1, 1, 1), 1.5)
_CONTRAST_ROOM = 0.1  # more, as a share of that channel's contrast nearby
# Where the re-encoding fits all but exactly, a far smaller misfit stands out.
_LEAST_OUTLIER, _OUTLIER_RATIO = 0.4, 100
_PLAIN = 2  # times a limit. A fainter sign keeps the file too, but is not called an edit.


class _LocalMeans(NamedTuple):
    """Means around sampled pixels. The first two have a column for luma and two for color."""

    source: Floats
    shift: Floats  # from the re-encoding to the copy
    detail: Floats  # the energy of the source's finest detail
    error: Floats  # the energy of the copy's difference from the source
    noise: Floats  # and that of the re-encoding's
    coarse_error: Floats  # the same differences in luma, blurred: compression keeps these
    coarse_noise: Floats
    spot: Floats  # the local difference, as a share of what is allowed there


def plain_edit(copy: Pixels, source: Pixels) -> str | None:
    """The edit that even their miniatures show. That spares most edits the full comparison."""
    small = [shrink(each, (_MINIATURE,) * 2).astype(np.float32) for each in (copy, source)]
    if np.abs(small[0] - small[1]).mean() < _PLAIN_SHIFT:
        return None
    likeness = correlation(*(each.mean(axis=2) - each.mean() for each in small))
    return _REFRAMED if likeness < _SAME_LAYOUT else _RETONED


def alteration(reencoding: Reencoding) -> str | None:
    """What was changed in the model of a re-encoding, or `UNPROVEN` if the signs are faint."""
    pictures = reencoding.model, reencoding.resized, reencoding.pixels
    bands = (np.array_split(each, 1 + len(each) // _BAND) for each in pictures)
    found = _LocalMeans(*map(np.concatenate, zip(*map(_sample, *bands), strict=True)))
    blur = reencoding.blur()
    signs = {  # each as a multiple of its limit
        _RETONED: max(_tone_shift(found) / _MOST_SHIFT, _saturation(found) / _MOST_SATURATION),
        "it is sharper or softer": max(blur / _MOST_BLUR, -blur / _MOST_SHARPENING),
        _REFRAMED: reencoding.move / _MOST_MOVE,
        "a part of it differs": max(found.spot.max(), _outlier(found)),
        "its detail differs by more than compression explains": max(
            _grain(found) / _MOST_GRAIN,
            np.sqrt(found.error.mean() / (found.noise.mean() + 1)) / _MOST_ERROR,
        ),
    }
    plain = [edit for edit, strength in signs.items() if strength > _PLAIN]
    return plain[0] if plain else UNPROVEN if max(signs.values()) > 1 else None


def _sample(*pictures: Pixels) -> _LocalMeans:
    copy, source, reencoded = (
        cv2.cvtColor(x, cv2.COLOR_RGB2YCrCb).astype(np.float32) for x in pictures
    )
    error, noise = copy - source, reencoded - source
    detail: Array = cv2.blur((source - cv2.GaussianBlur(source, (5, 5), 1)) ** 2, (9, 9))
    spots: Array = cv2.dilate(_spots(error, noise, detail), np.ones((_STEP + 1,) * 2, np.uint8))
    return _LocalMeans(
        source=_means(source, 9).reshape(-1, 3),
        shift=_means(copy - reencoded, 9).reshape(-1, 3),
        detail=detail[::_STEP, ::_STEP, 0].ravel(),
        error=_means(_squares(error), 8).ravel(),
        noise=_means(_squares(noise), 8).ravel(),
        coarse_error=_means(error[..., 0], 5).ravel(),
        coarse_noise=_means(noise[..., 0], 5).ravel(),
        spot=spots[::_STEP, ::_STEP].ravel(),
    )


def _squares(values: Array) -> Array:
    """Each pixel's sum of squares over its channels."""
    return cv2.transform(values * values, np.ones((1, 3)))


def _means(values: Array, side: int) -> Array:
    return cv2.blur(values, (side, side))[::_STEP, ::_STEP].copy()


def _spots(error: Floats, noise: Floats, detail: Floats) -> Array:
    """Each place's difference, over what the compression and the contrast around it allow."""
    worst, contrast = np.zeros_like(detail[..., 0]), cv2.sqrt(np.abs(detail))
    for side, floor, noise_room in _SPOTS:
        found, explained = (
            cv2.sqrt(np.abs(cv2.blur(cv2.blur(x, (side, side)) ** 2, (3, 3))))
            for x in (error, noise)
        )
        room = noise_room * explained + _CONTRAST_ROOM * contrast
        nearby = cv2.dilate(room, np.ones((side + 15 | 1,) * 2, np.uint8))
        allowed: Array = nearby + np.array(floor, np.float32)
        for channel in cv2.split(found / allowed):
            np.maximum(worst, channel, out=worst)
    return worst


def _outlier(found: _LocalMeans) -> float:
    """The largest misfit, as a share of what the usual one allows."""
    excess = (found.error - found.noise) / (found.noise + 2)
    lossy = excess[found.noise > 1]
    usual = max(0, np.percentile(lossy, 80)) if len(lossy) else 0
    return float(excess.max() / (_LEAST_OUTLIER + _OUTLIER_RATIO * usual))


def _grain(found: _LocalMeans) -> float:
    """The extra coarse energy in the quiet parts, as a share of that of compression."""
    quiet = found.detail <= np.percentile(found.detail, _QUIET)
    weights = quiet / (found.noise + 2)
    error, noise = (np.cov(x, aweights=weights) for x in (found.coarse_error, found.coarse_noise))
    return float((error - noise) / (noise + 0.1))


def _saturation(found: _LocalMeans) -> float:
    """The share by which colors have grown or faded."""
    colors = found.source[:, 1:] - 128
    return float(abs(np.mean(colors * found.shift[:, 1:])) / (np.mean(colors * colors) + 10))


def _tone_shift(found: _LocalMeans) -> float:
    """The largest mean shift of any channel, within a range of any channel's values."""
    ranges = (found.source * (_TONES / 256)).astype(int).clip(0, _TONES - 1).T
    chance = 1 + 12 * float(found.noise.mean()) ** 0.5  # Few samples shift by noise alone.
    return max(
        float(np.abs(np.bincount(each, shifts) / (np.bincount(each) + chance)).max())
        for each in ranges
        for shifts in found.shift.T
    )
