"""Computing the `classic` histograms.

Each bin holds the square root of its share (the Hellinger mapping), so that plain distances do not
follow the fullest bins alone.
"""

from functools import lru_cache

import cv2
import numpy as np

from cbir_index.arrays import Array, Ints, Pixels
from cbir_index.extractors.classic import BLOCK_SIZES

BLOCK_STARTS = np.cumsum(BLOCK_SIZES) - BLOCK_SIZES

_CANVAS_SIDE = 152  # of a square; other shapes get the same area
_CONTRAST = 10  # grey levels by which a neighbour counts as brighter or darker
_SPARSE = np.s_[::2]  # Where pixels are many, every other row counts as well as all.
_RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))


def _levels(*thresholds: int) -> Pixels:
    """A lookup table from a byte to the number of thresholds that it reaches."""
    return np.searchsorted(thresholds, np.arange(256), side="right").astype(np.uint8)


def _color_tables() -> tuple[Pixels, Pixels]:
    """Tables from a cell (hue, saturation, value) to 116 fine, and from those to 28 coarse bins."""
    hue, saturation, value = np.indices((12, 4, 8)).reshape(3, -1)
    colorless = (saturation == 0) | (value < 2)
    tone = np.array([0, 0, 0, 0, 1, 1, 2, 2])[value]
    fine = np.where(colorless, value, 8 + hue * 9 + (saturation - 1) * 3 + tone)
    coarse = np.zeros(256, np.uint8)
    coarse[fine] = np.where(
        colorless, value // 2, 4 + hue // 2 * 4 + (saturation > 1) * 2 + (tone > 0)
    )
    return fine.astype(np.uint8), coarse


def _uniform_patterns() -> Pixels:
    """Census codes with at most two changes around the ring get a bin each; the rest share one."""
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    uniform = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, 58).astype(np.uint8)


_HUE = ((np.arange(256) + 10) % 256 * 12 // 256).astype(np.uint8)  # centred on red
_HSV_LEVELS = np.dstack([_HUE, _levels(28, 75, 150), _levels(16, 32, 60, 90, 130, 175, 220)])
_FINE_COLOR, _COARSE_COLOR = _color_tables()
_UNIFORM = _uniform_patterns()
_STRENGTH_3, _STRENGTH_8 = _levels(6, 22), _levels(2, 4, 8, 14, 24, 40, 64)
_LUMA_CONTRAST = _levels(108, 123, 134, 149)
_FINE_CONTRAST = np.dstack([_LUMA_CONTRAST, *[_levels(124, 127, 130, 133)] * 2])
_COARSE_CONTRAST = np.dstack([_LUMA_CONTRAST, *[_levels(120, 126, 131, 137)] * 2])
# Canny's lines are thin, so most cells have at most three of their nine bits set.
_THIN_CODES = np.flatnonzero(np.bitwise_count(np.arange(512)) <= 3)


def classic_features(pixels: Pixels, code_counts: Ints) -> Pixels:
    """The histograms of a working image, given the counts of its edge codes."""
    canvas = _canvas(pixels)
    fine = cv2.cvtColor(canvas, cv2.COLOR_RGB2GRAY)
    middle = _halve(fine)
    coarse = _halve(middle)
    fine_strength, fine_direction = _gradient(fine)
    strength, direction = _gradient(middle)
    census, darker = _census(fine, 0)[_SPARSE], _census(~middle, _CONTRAST)
    two_scales = cv2.merge([_halve(strength), _gradient(coarse)[0]])
    counts = np.concatenate(
        [
            *_color_histograms(_halve(canvas), _halve(fine_strength)),
            _patterns(census),
            _patterns(_centre(census)),
            _patterns(_census(fine, _CONTRAST)[_SPARSE]),
            _patterns(darker),
            _patterns(_centre(darker)),
            _patterns(_census(coarse, _CONTRAST)),
            _on_grid(fine_direction[_SPARSE] & 7, fine_strength[_SPARSE], grid=4, bins=8),
            _on_grid(direction & 15, strength, grid=3, bins=16),
            _count(cv2.LUT(two_scales, _STRENGTH_8), 8, 8),
            code_counts[_THIN_CODES],
        ],
        dtype=np.float32,
    )
    totals = np.maximum(np.add.reduceat(counts, BLOCK_STARTS), 1)
    return (np.sqrt(counts / np.repeat(totals, BLOCK_SIZES)) * 255 + 0.5).astype(np.uint8)


def _canvas(pixels: Pixels) -> Array:
    height, width = pixels.shape[:2]
    stretch = min(max(width / height, 1 / 3), 3) ** 0.5
    size = round(_CANVAS_SIDE * stretch / 8) * 8, round(_CANVAS_SIDE / stretch / 8) * 8
    return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)


def _halve(image: Array) -> Array:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _centre(plane: Array) -> Array:
    down, across = plane.shape[0] // 4, plane.shape[1] // 4
    return plane[down:-down, across:-across]


def _count(image: Array, *bins: int) -> Array:
    """The joint histogram of an image's channels, which already hold bin numbers."""
    return cv2.calcHist([image], *_histogram_shape(bins)).ravel()


@lru_cache
def _histogram_shape(bins: tuple[int, ...]) -> tuple[list[int], None, list[int], list[int]]:
    return list(range(len(bins))), None, list(bins), [end for count in bins for end in (0, count)]


def _color_histograms(small: Array, strength: Array) -> list[Array]:
    levels = cv2.LUT(cv2.cvtColor(small, cv2.COLOR_RGB2HSV_FULL), _HSV_LEVELS).astype(np.uint16)
    color = _FINE_COLOR.take(levels[..., 0] * 32 + levels[..., 1] * 8 + levels[..., 2])
    coarse, third = cv2.LUT(color, _COARSE_COLOR), len(color) // 3
    opponent = cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb)
    _, red, blue = cv2.split(opponent)
    return [
        _count(cv2.merge([color, cv2.LUT(strength, _STRENGTH_3)]), 116, 3),
        *(_count(band, 28) for band in (coarse[:third], coarse[third:-third], coarse[-third:])),
        _contrast(opponent, 5, _FINE_CONTRAST),
        _contrast(opponent, 15, _COARSE_CONTRAST),
        _patterns(_census(red, 2)[_SPARSE]),
        _patterns(_census(blue, 2)[_SPARSE]),
    ]


def _contrast(opponent: Array, window: int, levels: Array) -> Array:
    """How each pixel differs from its surroundings, jointly in brightness and both color axes."""
    difference = cv2.addWeighted(opponent, 1, cv2.blur(opponent, (window, window)), -1, 128)
    return _count(cv2.LUT(difference[_SPARSE], levels), 5, 5, 5)


def _census(plane: Array, margin: int) -> Array:
    """One bit for each of the eight neighbours that exceeds the pixel by more than `margin`."""
    height, width = plane.shape
    # Flat slices are much faster than 2-D ones. Codes that wrap around a row are cut off below.
    flat, length = plane.ravel(), (height - 2) * width - 2
    bar = cv2.convertScaleAbs(plane, beta=margin).ravel()[width + 1 : width + 1 + length]
    codes = np.zeros(length + 2, np.uint8)
    filled = codes[:length]
    for row, column in _RING:
        start = row * width + column
        filled += filled
        filled += (flat[start : start + length] > bar).view(np.uint8)
    return codes.reshape(height - 2, width)[:, :-2]


def _patterns(codes: Array) -> Array:
    return np.bincount(_UNIFORM, _count(codes, 256))


def _gradient(plane: Array) -> tuple[Array, Array]:
    """Strength in grey levels, and direction in sixteenths of a turn."""
    strength, angle = cv2.cartToPolar(
        cv2.Sobel(plane, cv2.CV_32F, 1, 0), cv2.Sobel(plane, cv2.CV_32F, 0, 1)
    )
    return cv2.convertScaleAbs(strength, alpha=0.25), cv2.convertScaleAbs(angle, alpha=8 / np.pi)


def _on_grid(direction: Array, strength: Array, *, grid: int, bins: int) -> Array:
    slots = _first_bins(direction.shape, grid, bins) + direction
    return np.bincount(slots.ravel(), strength.ravel(), grid * grid * bins)


@lru_cache(maxsize=128)
def _first_bins(shape: tuple[int, int], grid: int, bins: int) -> Array:
    """For each pixel, the first bin of its grid cell."""
    rows, columns = (np.arange(length) * grid // length for length in shape)
    return ((rows[:, None] * grid + columns) * bins).astype(np.uint8)
