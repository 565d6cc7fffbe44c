"""Color and texture histograms of any region of a picture, from codes worked out once a pixel."""

from dataclasses import dataclass
from functools import lru_cache, reduce

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Mask, Pixels
from cbir_index.extractors.region_features.masks import coverage

_DIRECTIONS = 8
_STRENGTHS = 6

_SPILL = 0.5  # a color bin's weight in its neighbours, chosen on the `scenes` photos
_BYTES = np.arange(256)
_RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))


def _steps(*borders: int, origin: int = 0) -> Array:
    return np.digitize(_BYTES - origin, borders).astype(np.uint8)


def _pattern_bins() -> Array:
    """A bin for each ring with one bright arc and its mirror image; the noisy rest share one."""
    bits = np.unpackbits(_BYTES.astype(np.uint8)[:, None], axis=1)
    mirrored = np.packbits(bits[:, [_RING.index((y, 2 - x)) for y, x in _RING]], axis=1).ravel()
    one_arc = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    patterns = np.where(one_arc, np.minimum(_BYTES, mirrored), -1)
    return np.unique(patterns, return_inverse=True)[1].astype(np.uint8)


def _leaks(*sizes: int) -> Floats:
    """A matrix that spills each bin of a joint histogram into its neighbours along every axis."""
    spill = _SPILL / min(len(sizes), 2)
    axes: list[Array] = [np.eye(n) + spill * (np.eye(n, k=1) + np.eye(n, k=-1)) for n in sizes]
    matrix: Array = reduce(lambda left, right: np.kron(left, right), axes)
    return (matrix / matrix.sum(axis=1, keepdims=True)).astype(np.float32)


_PATTERNS = _pattern_bins()
# A gradient's code, with each direction and its mirror image in one bin.
_UNSIDED = _DIRECTIONS // 2 + 1
_FOLDED = (
    _BYTES // _DIRECTIONS * _UNSIDED + np.minimum(_BYTES % _DIRECTIONS, -_BYTES % _DIRECTIONS)
).astype(np.uint8)
_STRENGTH = _steps(3, 8, 20, 50, 120)
# Lab's tints crowd around grey in photos, so the steps are finest there.
_TINT_BORDERS = -45, -32, -22, -15, -10, -6, -3, -1, 2, 4, 7, 11, 16, 23, 33, 46
_TINT_CENTRES = np.convolve([-65, *_TINT_BORDERS, 66], [0.5, 0.5], "valid").astype(np.float32)
_LIGHTNESS_CENTRES = np.arange(16, dtype=np.float32) * 3.5
_FINE_TINT = _steps(*_TINT_BORDERS, origin=128)
_TINT = _steps(-20, -8, -2, 3, 10, 24, origin=128)
_COARSE_TINT = _steps(-8, -2, 3, 12, origin=128)
_LIGHTNESS = _steps(50, 100, 150, 205)

# Without the spill, two shades on either side of a border would have nothing in common.
_COLOR_LEAKS = {
    "color": _leaks(5, 7, 7),
    "lightness": _leaks(16),
    "red_green": _leaks(17),
    "yellow_blue": _leaks(17),
    "tint_by_strength": np.kron(_leaks(5, 5), np.eye(3, dtype=np.float32)),
}
_PATTERN_NAMES = (
    "faint_pattern_1",
    "faint_pattern_2",
    "faint_pattern_4",
    "bold_pattern_1",
    "bold_pattern_2",
)
# Each histogram's number of bins, in the order in which they are laid end to end.
BINS = {
    **{name: len(leaks) for name, leaks in _COLOR_LEAKS.items()},
    **dict.fromkeys(_PATTERN_NAMES, int(_PATTERNS.max()) + 1),
    **dict.fromkeys(("gradient_1", "gradient_2", "gradient_4"), _STRENGTHS * _UNSIDED),
}
_ENDS = np.cumsum(list(BINS.values()))


def weighting(**weights: float) -> Floats:
    """A factor for every bin, such that the root of histograms × factors has length 1."""
    shares = np.array([weights.get(name, 0) for name in BINS]) / sum(weights.values())
    return np.repeat(shares, list(BINS.values())).astype(np.float32)


EVEN_WEIGHTS = weighting(**dict.fromkeys(BINS, 1))


def mean_color(histograms: Floats) -> Floats:
    """Lab's a and b, and its lightness on a smaller scale, since light varies more than tint.

    Histograms only tell that two colors differ; this tells by how much.
    """
    planes = dict(zip(BINS, np.split(histograms, _ENDS, axis=-1), strict=False))
    a, b = planes["red_green"] @ _TINT_CENTRES, planes["yellow_blue"] @ _TINT_CENTRES
    return np.stack([a, b, planes["lightness"] @ _LIGHTNESS_CENTRES], axis=-1)


@dataclass(frozen=True)
class PixelCodes:
    """For each histogram, the bin of every pixel, at full, half or quarter size."""

    planes: dict[str, Array]

    def grid(self, size: int) -> Floats:
        """The histograms of each cell of a size × size grid, row by row."""
        return _fractions([_by_cell(self.planes[name], bins, size) for name, bins in BINS.items()])

    def within(self, mask: Mask) -> Floats:
        """The histograms of the pixels under a mask."""
        masks = {}
        for shape in {plane.shape for plane in self.planes.values()}:
            covered = coverage(mask, *shape)
            masks[shape] = (covered >= covered.max() / 2).view(np.uint8)
        return _fractions(
            [
                cv2.calcHist(
                    [self.planes[name]], [0], masks[self.planes[name].shape], [bins], [0, bins]
                ).ravel()
                for name, bins in BINS.items()
            ]
        )


def pixel_codes(pixels: Pixels) -> PixelCodes:
    planes: dict[str, Array] = {}
    grey: Array = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    for scale in (1, 2, 4):
        planes[f"faint_pattern_{scale}"] = _ring_patterns(grey, margin=2)
        if scale < 4:
            planes[f"bold_pattern_{scale}"] = _ring_patterns(grey, margin=12)
        planes[f"gradient_{scale}"] = cv2.LUT(_gradient_codes(grey), _FOLDED)
        grey = cv2.pyrDown(grey)
    lab: Array = cv2.cvtColor(cv2.pyrDown(pixels), cv2.COLOR_RGB2Lab)
    lightness, a, b = np.moveaxis(lab, -1, 0)
    planes["color"] = (_LIGHTNESS.take(lightness) * 7 + _TINT.take(a)) * 7 + _TINT.take(b)
    planes["lightness"] = lightness // 16
    planes["red_green"], planes["yellow_blue"] = _FINE_TINT.take(a), _FINE_TINT.take(b)
    tint = _COARSE_TINT.take(a) * 5 + _COARSE_TINT.take(b)
    planes["tint_by_strength"] = tint * 3 + planes["gradient_2"] // (2 * _UNSIDED)
    return PixelCodes(planes)


def _ring_patterns(grey: Array, *, margin: int) -> Array:
    """Which of its eight neighbours are brighter than each pixel by more than `margin`."""
    height, width = grey.shape
    padded = cv2.copyMakeBorder(grey, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    raised = np.minimum(grey, 255 - margin) + np.uint8(margin)
    code = np.zeros_like(grey)
    for y, x in _RING:
        code += code
        code += (padded[y : y + height, x : x + width] > raised).view(np.uint8)
    return cv2.LUT(code, _PATTERNS)


def _gradient_codes(grey: Array) -> Array:
    slopes = cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    magnitude, angle = cv2.cartToPolar(*slopes)
    turn: Array = cv2.convertScaleAbs(angle, alpha=_DIRECTIONS / np.pi)
    direction = turn & (_DIRECTIONS - 1)  # an edge and its negative are alike
    return cv2.LUT(cv2.convertScaleAbs(magnitude, alpha=0.5), _STRENGTH) * _DIRECTIONS + direction


def _by_cell(codes: Array, bins: int, size: int) -> Array:
    cells, planes = size * size, [_cell_numbers(*codes.shape, size), codes]
    return cv2.calcHist(planes, [0, 1], None, [cells, bins], [0, cells, 0, bins]).reshape(-1, bins)


@lru_cache(maxsize=128)
def _cell_numbers(height: int, width: int, size: int) -> Array:
    rows, columns = (np.arange(length) * size // length for length in (height, width))
    return (rows[:, None] * size + columns).astype(np.uint8)


def _fractions(counts: list[Array]) -> Floats:
    fractions = []
    for name, count in zip(BINS, counts, strict=True):
        spread = count @ _COLOR_LEAKS[name] if name in _COLOR_LEAKS else count
        fractions.append(spread / np.maximum(count.sum(axis=-1, keepdims=True), 1))
    return np.concatenate(fractions, axis=-1)
