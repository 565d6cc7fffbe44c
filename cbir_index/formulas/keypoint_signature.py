"""A picture in 10 KB, enough to guess how another lies on it: a thumbnail and described keypoints.

SIFT takes ten times as long, and ORB finds few points in a small crop. Neither sees through a
mirror. Here a point is described by the harmonics of rings around it, which a turn multiplies and
a mirror conjugates. Positions are complex numbers, measured from the centre in canvas pixels.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Pixels, unit_length
from cbir_index.formulas.flatness import may_be_page

CANVAS_SIDE = 136  # of a square; other shapes get the same area
THUMBNAIL_SIDE = 40
FULL_SCALE = 127  # the length of a stored descriptor

_LEVEL_STEP = 2 ** (1 / 3)
_POINTS_BY_LEVEL = 30, 26, 22, 18, 14, 10, 8
_RADII = np.array([2.2, 4.2, 6.4, 9.0])
_HARMONICS = np.arange(6)
_ANGLES = np.arange(16) * np.pi / 8
_RINGS = (_RADII[:, None] * np.exp(1j * _ANGLES)).ravel().astype(np.complex64)
_FOURIER = np.exp(1j * _ANGLES[:, None] * _HARMONICS).astype(np.complex64)
# Photos have most of their energy in the low harmonics, which would make all points look alike.
_WEIGHTS = np.array([0.7, 0.8, 1.3, 1.8, 2.2, 2.4], np.float32)
_NEIGHBOURHOOD = np.ones((5, 5), np.uint8)
_MARGIN = 3
_BORDER_NOISE = 24  # grey levels
_FAINTEST = 0.02  # determinant of the Hessian

POINTS = sum(_POINTS_BY_LEVEL)
SIGNATURE = np.dtype(
    [
        ("may_be_page", "u4"),  # as wide as the numbers after it, to keep them aligned
        ("size", "f4", 2),  # of the canvas
        ("thumbnail", "u1", (THUMBNAIL_SIDE, THUMBNAIL_SIDE)),
        ("positions", "c8", POINTS),
        ("frames", "c8", POINTS),  # each point's scale and direction
        ("descriptors", "i1", (POINTS, 2 * len(_RADII) * len(_HARMONICS))),  # real, imaginary, …
    ]
)


def keypoint_signature(pixels: Pixels) -> Array:
    """One record of the type `SIGNATURE`. A picture with few points has zeros for the rest."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    signature = np.zeros((), SIGNATURE)
    signature["thumbnail"] = cv2.resize(grey, (THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    signature["may_be_page"] = may_be_page(pixels)
    x, y, across, down = _inside_border(grey)
    zoom = CANVAS_SIDE / (across * down) ** 0.5
    signature["size"], size = np.array(grey.shape[::-1]) * zoom, (across * zoom, down * zoom)
    centre = complex(2 * x + across - grey.shape[1], 2 * y + down - grey.shape[0]) * zoom / 2

    inside = grey[y : y + down, x : x + across].astype(np.float32)
    level = cv2.GaussianBlur(inside, (0, 0), 0.35 / zoom)
    positions, scales, samples = [], [], []
    for number, count in enumerate(_POINTS_BY_LEVEL):
        scale = _LEVEL_STEP**number
        width, height = (max(1, round(side / scale)) for side in size)
        level = cv2.resize(level, (width, height), interpolation=cv2.INTER_LINEAR)
        smooth = cv2.GaussianBlur(level, (7, 7), 1.2)
        if len(points := _strongest_points(smooth, count)):
            around = (points[:, None] + _RINGS).view(np.float32).reshape(len(points), -1, 2)
            samples.append(cv2.remap(smooth, around, None, cv2.INTER_LINEAR, None, 1))
            positions.append((points - complex(width - 1, height - 1) / 2) * scale + centre)
            scales += [scale] * len(points)
    if found := len(scales):
        descriptors, directions = _describe(np.concatenate(samples))
        signature["positions"][:found] = np.concatenate(positions)
        signature["frames"][:found] = directions * scales
        signature["descriptors"][:found] = np.rint(descriptors * FULL_SCALE)
    return signature


def _inside_border(grey: Array) -> Sequence[int]:
    """The box inside an even border, whose edge would take the points from a faint picture."""
    tones = [int(grey[row, column]) for row in (0, -1) for column in (0, -1)]
    if max(tones) - min(tones) < _BORDER_NOISE:
        even = cv2.inRange(grey, min(tones) - _BORDER_NOISE, max(tones) + _BORDER_NOISE)
        box = cv2.boundingRect(cv2.bitwise_not(even))
        if box[2] * box[3] > 0.3 * grey.size:
            return box
    return 0, 0, *grey.shape[::-1]


def _strongest_points(smooth: Array, count: int) -> Array:
    """Peaks of the Hessian's determinant: blobs and saddles, and not places along an edge."""
    across, down, both = (
        cv2.Sobel(smooth, -1, *order, ksize=3, scale=0.25) for order in ((2, 0), (0, 2), (1, 1))
    )
    response = cv2.absdiff(across * down, both * both)
    peaks = (response >= cv2.dilate(response, _NEIGHBOURHOOD)) & (response > _FAINTEST)
    peaks[:_MARGIN] = peaks[-_MARGIN:] = peaks[:, :_MARGIN] = peaks[:, -_MARGIN:] = False
    places, flat, width = np.flatnonzero(peaks), response.ravel(), smooth.shape[1]
    if len(places) > count:
        # Relative to the surroundings, so that a crop of a quiet part has its points too.
        merit = flat[places] / (cv2.blur(response, (25, 25)).ravel()[places] + _FAINTEST) ** 0.7
        places = places[np.argpartition(merit, -count)[-count:]]
    values = flat[places + np.array([0, -1, -width, 1, width])[:, None]]
    before, after = values[1:3], values[3:]
    shift = (after - before) / (4 * values[0] - 2 * (before + after) + 1e-9)  # a parabola's top
    return (places % width + shift[0] + 1j * (places // width + shift[1])).astype(np.complex64)


def _describe(samples: Floats) -> tuple[Floats, Array]:
    """Unit descriptors, and the directions to which they are turned: where each is brightest."""
    centred = samples - samples.mean(axis=1, keepdims=True)
    harmonics = (centred.reshape(-1, len(_ANGLES)) @ _FOURIER).reshape(
        len(samples), len(_RADII), -1
    )
    angles = np.angle(harmonics[:, :, 1].sum(axis=1))
    turns = (np.exp(-1j * angles[:, None] * _HARMONICS) * _WEIGHTS).astype(np.complex64)
    upright = (harmonics * turns[:, None]).reshape(len(samples), -1)
    return unit_length(upright.view(np.float32)), np.exp(1j * angles)
