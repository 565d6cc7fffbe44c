"""Laying one picture over another."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Mask, Pixels
from cbir_index.images.decode import shrink

# A 3×3 affine map from the first picture to the second, each taken as the square from −½ to ½.
Transform: TypeAlias = Floats

_LEAST_OVERLAP = 7  # pixels a side
_SAME_PLACE = 0.008  # of a side
_TRACKED_SIDE = 200
_TRACKED_POINTS = 80
_LEAST_TRACKED = 8


class Overlay(NamedTuple):
    """What two pictures share, on the pixels of the one that shows it more coarsely."""

    planes: tuple[Pixels, Pixels]
    valid: Mask
    to_first: Floats  # from these pixels to the first picture's square


def is_whole(transform: Transform) -> bool:
    """Whether the frames coincide, as they do after resizing, a mirror or a quarter turn."""
    return np.array_equal(transform, transform.round())


def is_among(transform: Transform, others: Sequence[Transform]) -> bool:
    """Whether it is one of these but for errors of alignment."""
    return any(np.abs(corners(transform - each)).max() <= _SAME_PLACE for each in others)


def to_pixels(image: Array) -> Floats:
    """The map from a picture's square to its pixels."""
    height, width = image.shape[:2]
    return np.array([[width, 0, (width - 1) / 2], [0, height, (height - 1) / 2], [0, 0, 1]])


def corners(matrix: Floats) -> Floats:
    """Where a map takes the square's four corners."""
    square = np.array([[-0.5, -0.5, 1], [0.5, -0.5, 1], [0.5, 0.5, 1], [-0.5, 0.5, 1]])
    return square @ matrix[:2].T


def covered(image: Array, transform: Transform, margin: float) -> Mask:
    """The pixels of an image on which a placed square lies, grown by `margin` pixels."""
    matrix = to_pixels(image) @ transform
    growth = 1 + 2 * margin / np.linalg.norm(matrix[:2, :2], axis=0)
    outline = corners(matrix @ np.diag([*np.maximum(growth, 0), 1]))
    mask = np.zeros(image.shape[:2], np.uint8)
    cv2.fillConvexPoly(mask, np.rint(outline * 16).astype(np.int32), 1, cv2.LINE_8, 4)
    return mask.view(bool)


def shrunk(image: Pixels, factors: float | Floats) -> Pixels:
    """The image, smaller by one factor, or by one across and one down. It never grows."""
    size = np.rint(np.array(image.shape[1::-1]) * np.minimum(factors, 1)).clip(1).astype(int)
    return shrink(image, tuple(size.tolist()))


def overlay(
    first: Pixels, second: Pixels, transform: Transform, side: int | None = None
) -> Overlay | None:
    """What they share, at up to `side` pixels, or None if that is next to nothing."""
    areas = [each.shape[0] * each.shape[1] for each in (first, second)]
    swapped = abs(np.linalg.det(transform)) * areas[1] < 0.99 * areas[0]
    base, moved = (second, first) if swapped else (first, second)
    onto_base = transform if swapped else np.linalg.inv(transform)
    if side:
        extent = np.ptp(corners(onto_base).clip(-0.5, 0.5), axis=0) * base.shape[1::-1]
        base = shrunk(base, side / max(extent.max(), 1))
    margin = 1 if min(base.shape) < 60 else 2  # A fill or a border bleeds over either's edge.
    valid = covered(base, onto_base, -margin)
    valid[:margin] = valid[-margin:] = valid[:, :margin] = valid[:, -margin:] = False
    left, top, width, height = cv2.boundingRect(valid.view(np.uint8))
    if min(width, height) < _LEAST_OVERLAP:
        return None
    window = np.s_[top : top + height, left : left + width]
    to_window = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ to_pixels(base)
    lengths = np.linalg.norm((to_window @ onto_base)[:2, :2], axis=0)
    moved = shrunk(moved, lengths / moved.shape[1::-1])
    matrix = to_window @ onto_base @ np.linalg.inv(to_pixels(moved))
    warped: Array = cv2.warpAffine(
        moved, matrix[:2], (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    if swapped:
        return Overlay((warped, base[window]), valid[window], np.linalg.inv(to_window @ transform))
    return Overlay((base[window], warped), valid[window], np.linalg.inv(to_window))


def band_pass(planes: Sequence[Pixels], valid: Mask, fine: float, coarse: float) -> list[Floats]:
    """Each plane's detail between two blurs. Pixels that are not valid have no say, and get 0."""
    weights = valid.astype(np.float32)

    def blur(plane: Floats, sigma: float) -> Array:
        return cv2.GaussianBlur(plane, (2 * round(2 * sigma) + 1,) * 2, sigma)

    sharp, soft = (weights / (blur(weights, sigma) + 1e-6) for sigma in (fine, coarse))
    masked = (plane * weights for plane in planes)
    return [blur(each, fine) * sharp - blur(each, coarse) * soft for each in masked]


def correlation(first: Floats, second: Floats) -> float:
    """The correlation of two band-passed planes, whose means are zero."""
    energy = float(np.vdot(first, first)) * float(np.vdot(second, second))
    return float(np.vdot(first, second)) / (energy**0.5 + 1e-9)


def refine(first: Pixels, second: Pixels, transform: Transform) -> Transform:
    """Correct a rough transform of grey pictures by tracking corners from one to the other."""
    if (shared := overlay(first, second, transform, _TRACKED_SIDE)) is None:
        return transform
    one, other = map(_level, band_pass(shared.planes, shared.valid, 0.7, 3))
    inner = cv2.erode(shared.valid.view(np.uint8), np.ones((7, 7), np.uint8), borderValue=0)
    starts = cv2.goodFeaturesToTrack(one, _TRACKED_POINTS, 0.02, max(one.shape) / 20, mask=inner)
    if starts is None or len(starts) < _LEAST_TRACKED:
        return transform
    ends, status, _ = cv2.calcOpticalFlowPyrLK(
        one, other, starts, starts.copy(), winSize=(11, 11), maxLevel=1
    )
    found = status.ravel() > 0
    if np.count_nonzero(found) < _LEAST_TRACKED:
        return transform
    shift, inliers = cv2.estimateAffine2D(starts[found], ends[found], ransacReprojThreshold=0.7)
    if shift is None or inliers.sum() < max(_LEAST_TRACKED, len(starts) / 3):
        return transform
    correction = np.vstack([shift, [0, 0, 1]])
    if np.abs(correction[:2, :2] - np.eye(2)).max() > 0.15:  # The corners lay along one line.
        return transform
    return transform @ shared.to_first @ correction @ np.linalg.inv(shared.to_first)


def _level(detail: Floats) -> Pixels:
    """Detail at an even contrast, which tracking needs in a brightened copy."""
    contrast = cv2.sqrt(cv2.blur(detail * detail, (15, 15)) + 2)
    return (128 + 40 * detail / contrast).clip(0, 255).astype(np.uint8)
