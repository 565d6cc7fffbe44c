"""Any supported image, or a video's frames, to upright sRGB pixels of a working size."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from fractions import Fraction
from functools import partial
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image

from cbir_index.arrays import Array, Pixels
from cbir_index.errors import CbirError, ImageError, UsageError
from cbir_index.images.backdrop import over_backdrop
from cbir_index.images.color import grey_range, to_eight_bits, to_srgb
from cbir_index.limits import MAX_DECODED_PIXELS, WORKING_SIDE
from cbir_index.media.decoders.base import (
    Frame,
    Media,
    Orientation,
    Size,
    WantedSize,
    check_size,
    read_all,
)
from cbir_index.media.decoders.plain import block_readers, frame_of
from cbir_index.media.decoders.registry import open_media
from cbir_index.media.metadata import combine
from cbir_index.media.source import ImageSource, open_bytes, whole_box
from cbir_index.records import Box

_BAND_PIXELS = 4_000_000


@dataclass(frozen=True)
class Picture:
    """Upright sRGB pixels. `width` and `height` are those of the full-size image.

    What is transparent lies over white, or over black if white would hide the picture.
    """

    pixels: Pixels
    alpha: Pixels | None
    width: int
    height: int
    taken_at: datetime | None  # by the file itself, without its sidecars
    at: float | None = None  # seconds into a video

    def shrunk(self, side: int) -> "Picture":
        scale = side / max(self.width, self.height)
        size = max(1, round(self.width * scale)), max(1, round(self.height * scale))
        alpha = None if self.alpha is None else shrink(self.alpha, size)
        return replace(self, pixels=shrink(self.pixels, size), alpha=alpha)


def load_picture(
    source: ImageSource,
    *,
    side: int = WORKING_SIDE,
    box: Box | None = None,
    at: float | None = None,
    previews: bool = False,
) -> Picture:
    """Decode an image, or the `box` of it, shrunk by area averaging to at most `side` pixels.

    A video gives its frame `at` so many seconds, by default the middle one. With `previews`, a
    smaller copy that the file embeds may stand in for the picture, which is much faster.
    """
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    if isinstance(source, Image.Image):
        return _callers_picture(source, side, box)
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    with open_bytes(source) as stream:
        return decode_stream(stream, name, side=side, box=box, at=at, previews=previews)


def decode_stream(
    stream: BinaryIO,
    name: str = "",
    *,
    side: int = WORKING_SIDE,
    box: Box | None = None,
    at: float | None = None,
    previews: bool = False,
) -> Picture:
    with open_media(stream, name) as media:
        taken_at = _to_the_second(combine(media.tags()).taken_at)
        frame = media.frame(WantedSize(partial(_scale, side, box), previews), at)
        return _picture(frame, side, box, taken_at)


def pictures_to_index(
    media: Media, taken_at: datetime | None = None, side: int = WORKING_SIDE
) -> list[Picture]:
    """The one picture of a still, or those of a video's distinct frames, in order."""
    wanted = WantedSize(partial(_scale, side, None), previews=True)
    if side > WORKING_SIDE and media.is_video:  # The same frames are chosen at any `side`.
        chosen = media.frames(wanted._replace(scale=partial(_scale, WORKING_SIDE, None)))
        frames: Iterator[Frame] = (
            replace(media.frame(wanted, each.at), at=each.at) for each in chosen
        )
    else:
        frames = iter(media.frames(wanted))
    return [_picture(frame, side, None, _to_the_second(taken_at)) for frame in frames]


def _to_the_second(time: datetime | None) -> datetime | None:
    return time and time.replace(microsecond=0)


def shrink(pixels: Array, size: tuple[int, int]) -> Array:
    """Area-average to `size`, given as width and height."""
    if pixels.shape[1::-1] == size:
        return pixels
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _from_array(array: Array) -> Image.Image:
    if array.dtype != np.uint8 or array.shape[2:] not in ((), (3,), (4,)) or array.ndim < 2:
        raise UsageError("an image array must be uint8, shaped height × width × 3 (RGB)")
    return Image.fromarray(array)


def _callers_picture(image: Image.Image, side: int, box: Box | None) -> Picture:
    check_size(image.size, MAX_DECODED_PIXELS)
    try:
        image.load()
        said = read_all(block_readers(image.info.get("exif"), image.info.get("xmp")))
        return _picture(frame_of(image), side, box, _to_the_second(combine(said).taken_at))
    except (OSError, ValueError) as error:
        raise error if isinstance(error, CbirError) else ImageError(str(error)) from None


def _scale(side: int, box: Box | None, size: Size) -> Fraction:
    left, top, right, bottom = clip_box(box, *size) if box else (0, 0, *size)
    longest = max(right - left, bottom - top)
    return Fraction(min(side, longest), longest)


def _picture(frame: Frame, side: int, box: Box | None, taken_at: datetime | None) -> Picture:
    width, height = frame.turn.apply(frame.size)
    left, top, right, bottom = _stored_region(box, width, height, frame.turn)
    decoded = frame.extent or frame.image.size
    across, down = frame.size[0] / decoded[0], frame.size[1] / decoded[1]
    region = (
        math.floor(left / across),
        math.floor(top / down),
        min(math.ceil(right / across), frame.image.width),
        min(math.ceil(bottom / down), frame.image.height),
    )
    # A preview smaller than `side` is not enlarged.
    longest = min(side, max(region[2] - region[0], region[3] - region[1]))
    scale = min(1, longest / max(right - left, bottom - top))
    size = max(1, round((right - left) * scale)), max(1, round((bottom - top) * scale))

    values = np.asarray(to_srgb(_shrunk(frame.image, region, size), frame.colors))
    if frame.turn.transposed:
        values = values.swapaxes(0, 1)
    values = values[:: -1 if frame.turn.down else 1, :: -1 if frame.turn.across else 1]
    return Picture(*over_backdrop(np.ascontiguousarray(values)), width, height, taken_at, frame.at)


def _stored_region(
    box: Box | None, width: int, height: int, turn: Orientation
) -> tuple[int, int, int, int]:
    """A box of the upright image as left, top, right and bottom of the stored one."""
    left, top, right, bottom = clip_box(box or (0, 0, width, height), width, height)
    transposed, across, down = turn
    if across:
        left, right = width - right, width - left
    if down:
        top, bottom = height - bottom, height - top
    return (top, left, bottom, right) if transposed else (left, top, right, bottom)


def clip_box(box: Box, width: int, height: int) -> tuple[int, int, int, int]:
    """The part of a box that lies inside an image, as left, top, right and bottom."""
    x, y, box_width, box_height = whole_box(box)
    left, top = max(x, 0), max(y, 0)
    right, bottom = min(x + box_width, width), min(y + box_height, height)
    if right <= left or bottom <= top:
        raise UsageError(
            f"the box {x},{y},{box_width},{box_height} holds no pixel of the {width}×{height} image"
        )
    return left, top, right, bottom


def _shrunk(image: Image.Image, region: tuple[int, ...], size: tuple[int, int]) -> Image.Image:
    """The region at `size`, in an 8-bit mode. Bands keep a huge image from being copied whole."""
    if image.size == size == region[2:] and region[:2] == (0, 0):
        return to_eight_bits(image, grey_range(image))
    left, top, right, bottom = region
    extremes = grey_range(image)
    step = max(1, min((right - left) // size[0], (bottom - top) // size[1]) // 4)
    if step > 1 and image.mode in ("RGB", "L") and not image.has_transparency_data:
        reduced = image.reduce(step, (left, top, right, bottom))
        return Image.fromarray(shrink(np.asarray(reduced), size))
    rows = max(1, _BAND_PIXELS // (right - left) // step) * step
    bands = []
    for band_top in range(top, bottom, rows):
        band = to_eight_bits(
            image.crop((left, band_top, right, min(band_top + rows, bottom))), extremes
        )
        # Premultiplied, so that colors hidden under transparency do not bleed in.
        band = band.convert("RGBa") if band.mode == "RGBA" else band
        bands.append(np.asarray(band.reduce(step) if step > 1 else band))
    small = Image.frombytes(band.mode, size, shrink(np.concatenate(bands), size).tobytes())
    return small.convert("RGBA") if small.mode == "RGBa" else small
