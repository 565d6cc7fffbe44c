"""Computing the `classic` histograms.

Each bin holds the square root of its share (the Hellinger mapping), so that plain distances do not
follow the fullest bins alone.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from cbir_index.arrays import Array, Ints, Pixels
from cbir_index.extractors.histogram_blocks import BLOCK_SIZES

BLOCK_STARTS = np.cumsum(BLOCK_SIZES) - BLOCK_SIZES

_CANVAS_SIDE = 152  # of a square; other shapes get the same area
_CONTRAST = 10  # grey levels by which a neighbour counts as brighter or darker
_STACKED = 16  # images at once: a call costs as much as a small image's pixels
_SPARSE = 2  # Where pixels are many, every other row counts as well as all.
_RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
_BIT_VALUES = np.array([128, 64, 32, 16, 8, 4, 2, 1], np.uint8)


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


def _uniform_patterns() -> Array:
    """Census codes with at most two changes around the ring get a bin each; the rest share one."""
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    uniform = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    return np.eye(59, dtype=np.float32)[np.where(uniform, np.cumsum(uniform) - 1, 58)]


_HUE = ((np.arange(256) + 10) % 256 * 12 // 256).astype(np.uint8)  # centred on red
_HSV_LEVELS = _HUE, _levels(28, 75, 150), _levels(16, 32, 60, 90, 130, 175, 220)
_FINE_COLOR, _COARSE_COLOR = _color_tables()
_UNIFORM = _uniform_patterns()
_STRENGTH_3, _STRENGTH_8 = _levels(6, 22), _levels(2, 4, 8, 14, 24, 40, 64)
_LUMA_CONTRAST = _levels(108, 123, 134, 149)
_FINE_CONTRAST = [_LUMA_CONTRAST, *[_levels(124, 127, 130, 133)] * 2]
_COARSE_CONTRAST = [_LUMA_CONTRAST, *[_levels(120, 126, 131, 137)] * 2]
# Canny's lines are thin, so most cells have at most three of their nine bits set.
_THIN_CODES = np.flatnonzero(np.bitwise_count(np.arange(512)) <= 3)


def classic_features(images: Sequence[Pixels], code_counts: Sequence[Ints]) -> Pixels:
    """The histograms of working images, given the counts of their edge codes."""
    by_size: dict[tuple[int, int], list[int]] = {}
    for place, pixels in enumerate(images):
        by_size.setdefault(_canvas_size(pixels), []).append(place)
    counts = np.empty((len(images), BLOCK_SIZES.sum()), np.float32)
    counts[:, BLOCK_STARTS[-1] :] = np.array(code_counts)[:, _THIN_CODES]
    for (width, height), places in by_size.items():
        for start in range(0, len(places), _STACKED):
            some = places[start : start + _STACKED]
            canvases = np.empty((len(some), height, width, 3), np.uint8)
            for place, canvas in zip(some, canvases, strict=True):
                cv2.resize(images[place], (width, height), canvas, interpolation=cv2.INTER_LINEAR)
            counts[some, : BLOCK_STARTS[-1]] = np.hstack(_histograms(canvases), dtype=np.float32)
    totals = np.maximum(np.add.reduceat(counts, BLOCK_STARTS, axis=1), 1)
    return (np.sqrt(counts / np.repeat(totals, BLOCK_SIZES, axis=1)) * 255 + 0.5).astype(np.uint8)


def _canvas_size(pixels: Pixels) -> tuple[int, int]:
    height, width = pixels.shape[:2]
    stretch = min(max(width / height, 1 / 3), 3) ** 0.5
    return round(_CANVAS_SIDE * stretch / 8) * 8, round(_CANVAS_SIDE / stretch / 8) * 8


def _histograms(canvases: Array) -> list[Array]:
    """Here and below, the first axis of an array runs over images."""
    fine = _as_one(cv2.cvtColor, canvases, cv2.COLOR_RGB2GRAY)
    middle = _halve(fine)
    coarse = _halve(middle)
    fine_strength, fine_direction = _gradient(fine)
    strength, direction = _gradient(middle)
    census, darker = _census(fine, 0, _SPARSE), _census(~middle, _CONTRAST)
    levels = [_look_up(each, _STRENGTH_8) for each in (_halve(strength), _gradient(coarse)[0])]
    return [
        *_color_histograms(_halve(canvases), _halve(fine_strength)),
        _patterns(census),
        _patterns(_centre(census)),
        _patterns(_census(fine, _CONTRAST, _SPARSE)),
        _patterns(darker),
        _patterns(_centre(darker)),
        _patterns(_census(coarse, _CONTRAST)),
        _on_grid(fine_direction[:, ::_SPARSE] & 7, fine_strength[:, ::_SPARSE], grid=4, bins=8),
        _on_grid(direction & 15, strength, grid=3, bins=16),
        _count(levels[0] * 8 + levels[1], 64),
    ]


def _as_one(step: Callable[..., Array], images: Array, *arguments: Any, **options: Any) -> Array:
    """A step that does not look across the images' borders, on all of them as one tall image."""
    tall = step(images.reshape(-1, *images.shape[2:]), *arguments, **options)
    return tall.reshape(len(images), -1, *tall.shape[1:])


def _halve(images: Array) -> Array:
    return _as_one(cv2.resize, images, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _look_up(planes: Array, table: Pixels) -> Array:
    return _as_one(cv2.LUT, planes, table)


def _centre(planes: Array) -> Array:
    down, across = planes.shape[1] // 4, planes.shape[2] // 4
    return planes[:, down:-down, across:-across]


def _count(planes: Array, bins: int) -> Array:
    """The histograms of planes that already hold bin numbers."""
    shape = [0], None, [bins], [0, bins]
    return np.array([cv2.calcHist([plane], *shape) for plane in planes]).reshape(-1, bins)


def _color_histograms(small: Array, strength: Array) -> list[Array]:
    hsv = _channels(_as_one(cv2.cvtColor, small, cv2.COLOR_RGB2HSV_FULL))
    hue, saturation, value = map(_look_up, hsv, _HSV_LEVELS)
    color = _FINE_COLOR.take(hue * np.uint16(32) + (saturation * 8 + value))
    coarse, third = _look_up(color, _COARSE_COLOR), color.shape[1] // 3
    bands = coarse[:, :third], coarse[:, third:-third], coarse[:, -third:]
    opponent = _as_one(cv2.cvtColor, small, cv2.COLOR_RGB2YCrCb)
    red_and_blue = np.concatenate(_channels(opponent)[1:])
    return [
        _count(color * np.uint16(3) + _look_up(strength, _STRENGTH_3), 116 * 3),
        *(_count(band, 28) for band in bands),
        _contrast(opponent, 5, _FINE_CONTRAST),
        _contrast(opponent, 15, _COARSE_CONTRAST),
        *_patterns(_census(red_and_blue, 2, _SPARSE)).reshape(2, len(small), -1),
    ]


def _channels(images: Array) -> list[Array]:
    return [each.reshape(images.shape[:3]) for each in cv2.split(images.reshape(1, -1, 3))]


def _contrast(opponent: Array, window: int, levels: Sequence[Pixels]) -> Array:
    """How each pixel differs from its surroundings, jointly in brightness and both color axes."""
    around = np.concatenate([cv2.blur(each, (window, window))[::_SPARSE] for each in opponent])
    difference = _as_one(cv2.addWeighted, opponent[:, ::_SPARSE], 1, around, -1, 128)
    light, red, blue = map(_look_up, _channels(difference), levels)
    return _count(light * 25 + red * 5 + blue, 125)


def _census(planes: Array, margin: int, step: int = 1) -> Array:
    """One bit for each of the eight neighbours that exceeds the pixel by more than `margin`."""
    count, height, width = planes.shape
    # Flat slices are much faster than 2-D ones. Codes that wrap around a row are cut off below.
    rows = [planes[:, row : height - 2 + row : step].ravel() for row in range(3)]
    bar = cv2.convertScaleAbs(rows[1][None], beta=margin)[0, 1:-1]
    bits = np.zeros((len(_RING), len(bar) + 2), bool)
    for bit, (row, column) in zip(bits[:, :-2], _RING, strict=True):
        np.greater(rows[row][column : column + len(bar)], bar, bit)
    codes = np.einsum("i,ij", _BIT_VALUES, bits.view(np.uint8))
    return codes.reshape(count, -1, width)[..., :-2]


def _patterns(codes: Array) -> Array:
    return _count(codes, 256) @ _UNIFORM


def _gradient(planes: Array) -> tuple[Array, Array]:
    """Strength in grey levels, and direction in sixteenths of a turn."""
    strengths, directions = np.empty_like(planes), np.empty_like(planes)
    for plane, strength, direction in zip(planes, strengths, directions, strict=True):
        across, down = cv2.spatialGradient(plane)
        length, angle = cv2.cartToPolar(across.astype(np.float32), down.astype(np.float32))
        cv2.convertScaleAbs(length, strength, alpha=0.25)
        cv2.convertScaleAbs(angle, direction, alpha=8 / np.pi)
    return strengths, directions


def _on_grid(directions: Array, strengths: Array, *, grid: int, bins: int) -> Array:
    """For each cell of a grid, the summed strength of each direction."""
    slots = _first_bins(directions.shape[1:], grid, bins) + directions
    pairs = zip(slots, strengths, strict=True)
    return np.array([np.bincount(at.ravel(), by.ravel(), grid * grid * bins) for at, by in pairs])


@lru_cache(maxsize=128)
def _first_bins(shape: tuple[int, int], grid: int, bins: int) -> Array:
    """For each pixel, the first bin of its grid cell."""
    rows, columns = (np.arange(length) * grid // length for length in shape)
    return ((rows[:, None] * grid + columns) * bins).astype(np.uint8)
