"""One side of a comparison: its pixels, and what kind of picture it is."""

import os
from functools import cached_property, partial

import cv2
import numpy as np

from cbir_index.arrays import Array, Pixels
from cbir_index.copies.matching.agreement import SAME_TONE
from cbir_index.copies.matching.capture_time import CaptureTime, read_clock
from cbir_index.formulas.flatness import (
    PAPER,
    has_few_colors,
    is_colorless,
    may_be_page,
    saturation_of,
)
from cbir_index.formulas.keypoint_signature import keypoint_signature
from cbir_index.images.decode import clip_box, load_picture
from cbir_index.media.source import ImageSource
from cbir_index.records import Box

_SIDE = 480  # just under what JPEG decodes a 12 MP photo to at its fastest
READING_SIDE = 1200
_ICON_SIDE, _ICON_CORNERS = 128, 40
# Of a page: its even share, a stroke's most thickness as a share of a side, and the fewest strokes.
_GROUND, _SLIM, _STROKES = 0.75, 0.06, 8


class Subject:
    def __init__(
        self, source: ImageSource, box: Box | None = None, at: float | None = None
    ) -> None:
        self._source, self._load = source, partial(load_picture, source, box=box, at=at)
        self.picture = self._load(side=_SIDE)
        self.grey: Pixels = _grey(self.picture.pixels)
        size = self.picture.width, self.picture.height
        left, top, right, bottom = clip_box(box or (0, 0, *size), *size)
        self.frame: Box = left, top, right - left, bottom - top  # what the pixels show of the file

    @cached_property
    def signature(self) -> Array:
        return keypoint_signature(self.picture.pixels)

    @cached_property
    def clock(self) -> CaptureTime | None:
        if self.picture.taken_at is None or self.picture.at is not None:  # A video lasts a while.
            return None
        if isinstance(self._source, str | bytes | os.PathLike):
            return read_clock(self._source)
        return CaptureTime(self.picture.taken_at)

    @cached_property
    def legible(self) -> Pixels:
        """The picture in grey, large enough to tell one letter of a page from another."""
        return _grey(self._load(side=READING_SIDE).pixels)

    @cached_property
    def is_blank(self) -> bool:
        """Whether it is a flat color, or paper with only shading and the scanner's edges."""
        height, width = self.grey.shape
        middle = self.grey[height // 12 : height - height // 12, width // 12 : width - width // 12]
        tones = cv2.blur(middle, (1 + max(middle.shape) // 64,) * 2)
        spread = int(tones.max()) - int(tones.min())
        if spread < 3 * SAME_TONE and tones.min() > PAPER and is_colorless(self.saturation):
            shading = cv2.blur(tones, (1 + max(middle.shape) // 4,) * 2)
            spread = 2 * int(cv2.absdiff(tones, shading).max())
        return spread < SAME_TONE

    @cached_property
    def clipped(self) -> float:
        """The share of the color values that are at either end of their range."""
        values = self.picture.pixels[::3, ::3]
        return float(np.mean((values < 4) | (values > 251)))

    @cached_property
    def saturation(self) -> Array:
        return saturation_of(self.picture.pixels)

    @cached_property
    def is_page(self) -> bool:
        """Whether it has many small strokes on an even ground: text, a form, a screenshot."""
        if not may_be_page(self.picture.pixels):
            return False
        usual = np.median(self.grey[::5, ::5])
        fill = cv2.MORPH_CLOSE if usual > 128 else cv2.MORPH_OPEN
        ground = cv2.morphologyEx(self.grey, fill, np.ones((7, 7), np.uint8))
        smooth = cv2.morphologyEx(ground, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) < SAME_TONE
        if smooth.mean() < _GROUND:
            return False
        ink = (cv2.absdiff(ground, self.grey) > 2 * SAME_TONE).view(np.uint8)
        rules = [cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(x)) for x in ((1, 61), (61, 1))]
        strokes = cv2.connectedComponentsWithStats(cv2.subtract(ink, cv2.max(*rules)))[2][1:]
        _, _, widths, heights, areas = strokes.T
        # Words and lines of text are slim, where the lines of a drawing hang together.
        slim = np.minimum(widths, heights) < _SLIM * max(ink.shape)
        return bool(slim.sum() >= _STROKES and areas[slim].sum() > _GROUND * areas.sum())

    @cached_property
    def is_flat_art(self) -> bool:
        """Whether it is made of a few exact colors, as icons and screenshots are."""
        return has_few_colors(self.picture.pixels[::3, ::3])

    @cached_property
    def is_icon(self) -> bool:
        """Whether it is so simple that its direction, color or framing sets it apart."""
        if self.picture.alpha is not None:
            return self.is_flat_art or max(self.grey.shape) <= _ICON_SIDE
        if not self.is_flat_art or self.is_page:
            return False
        # A photo of one thing on an even backdrop has few colors too, but many of them inside it.
        thing = np.abs(self.grey - np.median(self.grey)) > SAME_TONE
        inside = cv2.erode(thing.view(np.uint8), np.ones((3, 3), np.uint8))
        corners = cv2.goodFeaturesToTrack(self.grey, _ICON_CORNERS, 0.15, max(self.grey.shape) / 40)
        return (corners is None or len(corners) < _ICON_CORNERS) and has_few_colors(
            self.picture.pixels, inside
        )


def _grey(pixels: Pixels) -> Array:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
