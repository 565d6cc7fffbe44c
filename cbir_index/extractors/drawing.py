"""Line drawings in one style, however they were made: black on white, centred, of one weight."""

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Mask, Pixels
from cbir_index.errors import UsageError

REVISION = 1  # Raise it when `doodles` gives other pictures.
READING_SIDE = 768  # at which a pencil line on a photographed sheet still shows
_SIDE = 448
_MARGIN = 0.1
_STROKE = 5  # pixels of `_SIDE`
_WIDEST_STROKE = 1 / 5  # of the picture; anything wider is paper, shadow or table
_FAINTEST_INK = 0.08  # as a share of the paper's brightness
_DIMMEST_PAPER = 0.4  # as a share of the brightest
_THICK = 1 / 50  # of the picture
_EDGE = 9  # pixels
_SPECK = 1 / 60  # of the picture


def clean_drawing(pixels: Pixels) -> Pixels:
    """The ink alone, without the paper, its lighting or what lies around it."""
    ink = _without_specks(_ink(pixels))
    left, top, width, height = cv2.boundingRect(ink)
    if not width:
        raise UsageError("the sketch is blank; draw with lines that stand out from the paper")
    side = round(max(width, height) / (1 - 2 * _MARGIN))
    square = np.zeros((side, side), np.uint8)
    row, column = (side - height) // 2, (side - width) // 2
    square[row : row + height, column : column + width] = ink[
        top : top + height, left : left + width
    ]
    scaled = cv2.resize(
        square, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA if side > _SIDE else cv2.INTER_LINEAR
    )
    return np.repeat(255 - _at_least_stroke(scaled)[..., None], 3, axis=2)


def _ink(pixels: Pixels) -> Pixels:
    """255 where a line is. Lines are dark on light, or light on dark if that shows more plainly."""
    if np.median(pixels.mean(axis=2)) < 128 and _is_lighter_than_paper(pixels):
        pixels = 255 - pixels
    contrast = _contrast(pixels)
    levels = (255 * contrast).astype(np.uint8)
    threshold, _ = cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)
    return np.where(levels > max(threshold, 255 * _FAINTEST_INK), 255, 0).astype(np.uint8)


def _is_lighter_than_paper(pixels: Pixels) -> bool:
    grey = pixels.max(axis=2)
    reach = max(1, round(_WIDEST_STROKE * max(grey.shape) / 8))
    detail = grey.astype(np.float32) - cv2.medianBlur(grey, 2 * reach + 1)
    return bool((detail**3).sum() > 0)


def _contrast(pixels: Pixels) -> Floats:
    """How much darker than the paper around it each pixel is, in the color where it is most so."""
    paper, near = _paper(pixels), np.ones((_EDGE, _EDGE), np.uint8)
    brightness = np.maximum(paper, paper.max() / 2 + 1)
    contrast = ((paper.astype(np.float32) - pixels) / brightness).max(axis=2).clip(0, 1)
    step = (cv2.morphologyEx(paper, cv2.MORPH_GRADIENT, near) / brightness).max(axis=2)
    # Neither the thin shadow along the sheet's edge nor the grain of a dark table is ink.
    grey = paper.mean(axis=2)
    return contrast * (step < _FAINTEST_INK) * (grey > _DIMMEST_PAPER * grey.max())


def _paper(pixels: Pixels) -> Pixels:
    """The picture without its lines. On an even ground, filled shapes go too."""
    brightest = pixels.max(axis=(0, 1))
    if _is_even_ground((pixels >= 0.98 * brightest).all(axis=2)):
        return np.full_like(pixels, brightest)
    width = 2 * round(_WIDEST_STROKE * max(pixels.shape) / 2) + 1
    # Carried on outwards, a sliver of table at the picture's edge is as wide as the table.
    padded = cv2.copyMakeBorder(pixels, width, width, width, width, cv2.BORDER_REPLICATE)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((width, width), np.uint8))
    return np.asarray(closed[width:-width, width:-width], np.uint8)


def _is_even_ground(bright: Mask) -> bool:
    """Whether much is plain paper, and only lines, but no table or shadow, reach the border."""
    thickness = 1 + round(_THICK * max(bright.shape))
    thin_gone = cv2.dilate(bright.astype(np.uint8), np.ones((2 * thickness + 1,) * 2, np.uint8))
    return bool(bright.mean() > 0.3 and thin_gone[[0, -1]].all() and thin_gone[:, [0, -1]].all())


def _without_specks(ink: Pixels) -> Pixels:
    """Dust away from the drawing would stretch its frame. Dots within it stay."""
    _, blobs, boxes, _ = cv2.connectedComponentsWithStats(ink)
    large = boxes[:, 2:4].max(axis=1) > _SPECK * max(ink.shape)
    left, top, width, height = cv2.boundingRect(ink * large[blobs])
    return ink[top : top + height, left : left + width]


def _at_least_stroke(ink: Array) -> Array:
    solid = (ink > 64).astype(np.uint8)
    outlines, _ = cv2.findContours(solid, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    weight = 2 * ink.sum() / 255 / max(1, sum(map(len, outlines)))
    wider = max(1, round(_STROKE - weight) + 1)
    return cv2.dilate(ink, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (wider, wider)))


def doodles(count: int = 24) -> list[Pixels]:
    """Seeded scribbles that show nothing, and so have in common only that they are drawings."""
    random, drawings = np.random.default_rng(0), []
    for _ in range(count):
        paper = np.full((_SIDE, _SIDE, 3), 255, np.uint8)
        for _ in range(random.integers(2, 7)):
            steps = random.integers(6, 30)
            turns = random.normal(random.normal(0, 0.3), random.uniform(0.1, 0.9), steps)
            heading = random.uniform(0, 2 * np.pi) + turns.cumsum()
            line = np.c_[np.cos(heading), np.sin(heading)].cumsum(axis=0) * random.uniform(6, 22)
            line += _SIDE * random.uniform(0.35, 0.65, 2) - line.mean(axis=0)
            cv2.polylines(paper, [line.astype(np.int32)], False, (0, 0, 0), 1, cv2.LINE_AA)
        drawings.append(clean_drawing(paper))
    return drawings
