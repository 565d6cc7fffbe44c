"""How well two aligned grey pictures agree, and where they do not."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from cbir_index.arrays import Array, Mask, Pixels
from cbir_index.copies.matching.alignment import Overlay, band_pass, correlation

SAME_TONE = 14  # grey levels that compression may move a pixel by

_FINE, _COARSE = 0.9, 3.0  # the blurs that bound the band of detail, in pixels
_WINDOW = 9, 9
_NOISE = 12.0  # the energy that compression may add to the band, in squared grey levels
_RETONED, _RETONED_SHARE = 3, 0.35  # grey levels, and the share of pixels that move by them
_BETTER_FIT = 0.7  # A tone curve can also wipe out real differences, so it must fit much better.
_CHANGED = 0.4  # the energy of the difference, as a share of the energy of both


class Agreement(NamedTuple):
    correlation: float  # of the detail that has not changed, faint and strong alike
    changed: float  # the share of all detail
    detail: float  # the unchanged detail, in pixels' worth
    retoned: bool  # whether one is brighter or has more contrast
    changes: Mask
    traces: Mask  # where they differ at all, if only by a third as much
    planes: tuple[Pixels, Pixels]  # in the same tones
    energies: tuple[Array, Array]  # of each picture's detail, around each pixel


def measure(shared: Overlay) -> Agreement:
    """Their agreement as they are, or with a change of brightness undone if that fits better."""
    options = [_measure(shared, planes) for planes in _tonings(*shared.planes, shared.valid)]
    return max(options, key=lambda each: each.correlation - each.changed / 2)


def _measure(shared: Overlay, planes: tuple[Pixels, Pixels]) -> Agreement:
    first, second = band_pass(planes, shared.valid, _FINE, _COARSE)
    one, other, difference = (cv2.blur(x * x, _WINDOW) for x in (first, second, first - second))
    room = one + other + _NOISE
    changes = (difference > _CHANGED * room) & shared.valid
    near_changes = cv2.dilate(changes.view(np.uint8), np.ones(_WINDOW, np.uint8)).view(bool)
    detail = (one + other) / room * shared.valid
    weights = ~near_changes / np.sqrt(room)
    return Agreement(
        correlation(first * weights, second * weights),
        float(detail[changes].sum() / (detail.sum() + 1e-9)),
        float(detail[~near_changes].sum()),
        _retoned(shared, shared.valid & ~near_changes),
        changes,
        (difference > _CHANGED / 3 * room) & shared.valid,
        planes,
        (one, other),
    )


def _retoned(shared: Overlay, where: Mask) -> bool:
    blurred = (cv2.blur(plane, (5, 5)) for plane in shared.planes)
    shifted = (cv2.absdiff(*blurred) > _RETONED) & where
    return bool(np.count_nonzero(shifted) > _RETONED_SHARE * np.count_nonzero(where))


def _tonings(first: Pixels, second: Pixels, valid: Mask) -> Iterator[tuple[Array, Array]]:
    """The pictures as they are, and then in the same tones. Either may have been clipped."""
    yield first, second
    mask = valid.view(np.uint8)

    def misfit(planes: tuple[Array, Array]) -> float:
        contrast = min(cv2.meanStdDev(each, mask=mask)[1].item() for each in planes)
        return cv2.mean(cv2.absdiff(*planes), mask)[0] / (contrast + 0.1)

    if cv2.mean(cv2.absdiff(first, second), mask)[0] > _RETONED:
        pairs = cv2.calcHist([first, second], [0, 1], mask, [64, 64], [0, 256, 0, 256])
        curved = cv2.LUT(first, _tone_curve(pairs)), cv2.LUT(second, _tone_curve(pairs.T))
        best = min((curved[0], second), (first, curved[1]), key=misfit)
        if misfit(best) < _BETTER_FIT * misfit((first, second)):
            yield best


def _tone_curve(pairs: Array) -> Pixels:
    """For each tone, the median of those that lie on it, but never falling."""
    below = pairs.cumsum(axis=1)
    used = np.flatnonzero(below[:, -1])
    halves = below[used, -1] / 2
    bins = (below[used] < halves[:, None]).sum(axis=1)
    medians = bins + 1 - (below[used, bins] - halves) / pairs[used, bins]
    step = 256 / len(pairs)
    curve = np.interp(np.arange(256), (used + 0.5) * step, medians * step)
    return np.maximum.accumulate(curve).round().clip(0, 255).astype(np.uint8)
