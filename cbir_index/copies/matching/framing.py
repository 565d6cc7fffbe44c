"""What each of two aligned pictures shows beyond the other: nothing, a border, or more scene."""

from typing import NamedTuple

import cv2
import numpy as np

from cbir_index.arrays import Pixels
from cbir_index.copies.matching.agreement import SAME_TONE
from cbir_index.copies.matching.alignment import Transform, covered, is_whole, to_pixels

_SLACK = 2  # pixels of the coarser picture, for errors of alignment and the ringing of JPEG
_NOTHING = 0.004  # of a picture's area
_WHOLE, _TURNED_CORNERS = 0.93, 0.25  # likewise
_EVEN, _RINGING, _RIM = 0.15, 0.2, 0.3  # shares of odd pixels: in a border, a margin and the rim


class Framing(NamedTuple):
    shifted: bool  # Each shows a part of the scene that the other lacks.
    cropped: bool
    original: int | None  # 0 or 1


_SAME_FRAME = Framing(shifted=False, cropped=False, original=None)


class _Surplus(NamedTuple):
    area: float  # the share of a picture that lies beyond the other
    is_scene: bool  # whether that is more than one even tone
    is_border: bool


def framing(first: Pixels, second: Pixels, transform: Transform) -> Framing:
    if is_whole(transform):
        return _SAME_FRAME
    one = _surplus(first, second, np.linalg.inv(transform))
    other = _surplus(second, first, transform)
    if one.is_scene and other.is_scene:
        return Framing(shifted=True, cropped=False, original=None)
    if max(one.area, other.area) < 1 - _WHOLE:
        return _SAME_FRAME
    wider = int((other.is_scene, other.area) > (one.is_scene, one.area))
    outer, inner = (other, one) if wider else (one, other)
    if outer.is_border:
        return Framing(shifted=False, cropped=False, original=1 - wider)
    # A turn on the same canvas cuts corners off both.
    turned = inner.area > 1 - _WHOLE and outer.area < _TURNED_CORNERS
    return Framing(shifted=False, cropped=not turned, original=wider)


def _surplus(picture: Pixels, other: Pixels, other_onto_picture: Transform) -> _Surplus:
    scale = abs(np.linalg.det(to_pixels(picture) @ other_onto_picture) / other.size) ** 0.5
    slack = _SLACK * max(1, scale)
    grown, exact, edge, core = (
        covered(picture, other_onto_picture, margin) for margin in (slack, 0, -slack, -2 * slack)
    )
    area, beyond = 1 - float(exact.mean()), picture[~grown]
    if not len(beyond):
        return _Surplus(area, is_scene=False, is_border=False)
    odd = cv2.absdiff(picture, np.full_like(picture, np.median(beyond))) > SAME_TONE
    scene = int(np.count_nonzero(odd & ~grown))
    # An even sky or backdrop is no border: it goes on inside the other picture.
    rim = edge & ~core
    is_border = scene < _EVEN * len(beyond) and np.count_nonzero(odd & rim) > _RIM * rim.sum()
    # Some odd pixels in a wide margin are only ringing; in a thin one, they are most of it.
    is_scene = scene > _NOTHING * picture.size * (1 if scene < _RINGING * len(beyond) else _RINGING)
    return _Surplus(area, is_scene, bool(is_border))
