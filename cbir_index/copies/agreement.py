"""How well two aligned grey pictures agree, and where they do not."""

from typing import NamedTuple

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Mask, Pixels
from cbir_index.copies.alignment import Overlay, band_pass, correlation

SAME_TONE = 14  # grey levels that compression may move a pixel by

_FINE, _COARSE = 0.9, 3.0  # the blurs that bound the band of detail, in pixels
_WINDOW = 9, 9
_NOISE = 12.0  # the energy that compression may add to the band, in squared grey levels
_CHANGED = 0.4  # the energy of the difference, as a share of the energy of both


class Agreement(NamedTuple):
    correlation: float  # of the detail that has not changed, faint and strong alike
    changed: float  # the share of all detail
    detail: float  # the unchanged detail, in pixels' worth
    changes: Mask
    traces: Mask  # where they differ at all, if only by a third as much
    planes: tuple[Pixels, Pixels]  # in the same tones
    energies: tuple[Floats, Floats]  # of each picture's detail, around each pixel


def measure(shared: Overlay) -> Agreement:
    planes = _same_tones(*shared.planes, shared.valid)
    first, second = (band_pass(each, shared.valid, _FINE, _COARSE) for each in planes)
    one, other, difference = (cv2.blur(x * x, _WINDOW) for x in (first, second, first - second))
    room = one + other + _NOISE
    changes = (difference > _CHANGED * room) & shared.valid
    near_changes = cv2.dilate(changes.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
    detail = (one + other) / room * shared.valid
    weights = ~near_changes / np.sqrt(room)
    return Agreement(
        correlation(first * weights, second * weights),
        float(detail[changes].sum() / (detail.sum() + 1e-9)),
        float(detail[~near_changes].sum()),
        changes,
        (difference > _CHANGED / 3 * room) & shared.valid,
        planes,
        (one, other),
    )


def _same_tones(first: Pixels, second: Pixels, valid: Mask) -> tuple[Array, Array]:
    """Undo a change of brightness or contrast. It may have clipped either picture."""
    mask = valid.view(np.uint8)
    pairs = cv2.calcHist([first, second], [0, 1], mask, [256, 256], [0, 256, 0, 256])
    options = [
        (first, second),
        (cv2.LUT(first, _tone_curve(pairs)), second),
        (first, cv2.LUT(second, _tone_curve(pairs.T))),
    ]

    def misfit(planes: tuple[Array, Array]) -> float:
        contrast = min(cv2.meanStdDev(each, mask=mask)[1].item() for each in planes)
        return (cv2.mean(cv2.absdiff(*planes), mask)[0] + 0.1) / (contrast + 0.1)

    # A curve can also wipe out real differences, so it must fit much better than none.
    return options[int(np.argmin([misfit(each) for each in options] * np.array([0.6, 1, 1])))]


def _tone_curve(pairs: Array) -> Pixels:
    """For each tone, the median of those that lie on it; smooth, and never falling."""
    below = pairs.cumsum(axis=1)
    counts, medians = below[:, -1], (below < below[:, -1:] / 2).sum(axis=1)
    used = np.flatnonzero(counts)
    curve = np.interp(np.arange(256), used, medians[used])
    smooth = np.convolve(np.pad(curve, 4, "reflect", reflect_type="odd"), np.ones(9) / 9, "valid")
    return np.maximum.accumulate(smooth).round().clip(0, 255).astype(np.uint8)
