"""Any supported image to upright sRGB pixels of a working size."""

import math
import re
import warnings
from dataclasses import dataclass
from datetime import datetime
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from cbir_index.arrays import Array, Pixels
from cbir_index.errors import CbirError, ImageError, UsageError
from cbir_index.images.color import grey_range, to_eight_bits, to_srgb
from cbir_index.limits import MAX_DECODED_PIXELS, MAX_PIXELS
from cbir_index.media.budget import DECODING
from cbir_index.media.formats import formats_for, unsupported_reason
from cbir_index.media.source import ImageSource, open_bytes, whole_box
from cbir_index.records import Box

WORKING_SIDE = 256

_BAND_PIXELS = 4_000_000
# Bytes a pixel that decoding holds, with the codec's own buffers; 4 for the other formats.
_DECODER_BYTES = {"WEBP": 16, "AVIF": 12, "HEIF": 10}
# EXIF orientation: whether the stored picture is transposed, and then flipped across or down.
_UPRIGHT = (False, False, False)
_ORIENTATIONS = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}

# Pillow's own limit refuses a 200 MP phone photo. It has no per-call setting, so it is raised to
# ours, which is checked here before any pixel is decoded.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", module=r"PIL\.(TiffImagePlugin|JpegImagePlugin|Image)$")


@dataclass(frozen=True)
class Picture:
    """Upright sRGB pixels over white. `width` and `height` are those of the full-size image."""

    pixels: Pixels
    alpha: Pixels | None
    width: int
    height: int
    taken_at: datetime | None


def load_picture(
    source: ImageSource, *, side: int = WORKING_SIDE, box: Box | None = None
) -> Picture:
    """Decode an image, or the `box` of it, shrunk by area averaging to at most `side` pixels."""
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    if isinstance(source, Image.Image):
        try:
            return _picture(source, side, box, owned=False)
        except (OSError, ValueError) as error:
            raise error if isinstance(error, CbirError) else ImageError(str(error)) from None
    with open_bytes(source) as stream:
        return decode_stream(stream, side=side, box=box)


def decode_stream(stream: BinaryIO, *, side: int = WORKING_SIDE, box: Box | None = None) -> Picture:
    header = stream.read(32)
    stream.seek(0)
    if reason := unsupported_reason(header):
        raise ImageError(reason)
    try:
        with _open(stream, header) as image:
            return _picture(image, side, box, owned=True)
    except CbirError:
        raise
    except UnidentifiedImageError as error:
        raise ImageError("not an image in a supported format, or its header is damaged") from error
    except Image.DecompressionBombError as error:
        raise _too_many_pixels(MAX_PIXELS) from error
    except MemoryError as error:
        raise ImageError("not enough memory to decode it", passing=True) from error
    except Exception as error:  # Decoders raise all kinds of errors on damaged data.
        raise ImageError(f"damaged or cut short ({' '.join(str(error).split())})") from error


def _open(stream: BinaryIO, header: bytes) -> Image.Image:
    if header.startswith((b"II*\0", b"MM\0*")):
        from cbir_index.images.float_tiff import open_float_tiff

        if image := open_float_tiff(stream):
            return image
    return Image.open(stream, formats=formats_for(header))


def shrink(pixels: Array, size: tuple[int, int]) -> Array:
    """Area-average to `size`, given as width and height."""
    if pixels.shape[1::-1] == size:
        return pixels
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _from_array(array: Array) -> Image.Image:
    if array.dtype != np.uint8 or array.shape[2:] not in ((), (3,), (4,)) or array.ndim < 2:
        raise UsageError("an image array must be uint8, shaped height × width × 3 (RGB)")
    return Image.fromarray(array)


def _too_many_pixels(limit: int) -> ImageError:
    return ImageError(f"more pixels than the limit of {limit // 10**6} megapixels")


def _picture(image: Image.Image, side: int, box: Box | None, *, owned: bool) -> Picture:
    if not image.width * image.height:
        raise ImageError("the image has no pixels")
    if image.width * image.height > MAX_PIXELS:
        raise _too_many_pixels(MAX_PIXELS)
    stored_size = image.size
    # Progressive JPEG keeps every coefficient in memory, however small the output.
    held = 4 * math.prod(stored_size) if image.info.get("progressive") else 0
    # `draft` alters the image, so a caller's own is left alone. HEIC would draft to a thumbnail.
    drafted_by = _draft(image, side, box) if owned and image.format in ("JPEG", "MPO") else 1
    if image.width * image.height > MAX_DECODED_PIXELS:
        raise _too_many_pixels(MAX_DECODED_PIXELS)
    held += _DECODER_BYTES.get(image.format or "", 4) * image.width * image.height

    with DECODING.reserve(held):
        image.load()
        if drafted_by == 1:
            stored_size = image.size  # TIFF turns itself upright as it loads.
        orientation, taken_at = _read_exif(image)
        transposed, across, down = turn = _ORIENTATIONS.get(orientation, _UPRIGHT)
        width, height = stored_size[::-1] if transposed else stored_size
        left, top, right, bottom = _stored_region(box, width, height, turn)
        scale = min(1, side / max(right - left, bottom - top))
        size = max(1, round((right - left) * scale)), max(1, round((bottom - top) * scale))
        region = (
            *(math.floor(edge / drafted_by) for edge in (left, top)),
            *(math.ceil(edge / drafted_by) for edge in (right, bottom)),
        )
        small = _shrunk(image, region, size)
        profile = image.info.get("icc_profile")
        if owned and small is not image:
            image.close()  # Its pixels must go before the reservation does.

    values = np.asarray(to_srgb(small, profile))
    if transposed:
        values = values.swapaxes(0, 1)
    values = np.ascontiguousarray(values[:: -1 if down else 1, :: -1 if across else 1])
    return Picture(*_over_white(values), width, height, taken_at)


def _draft(image: Image.Image, side: int, box: Box | None) -> float:
    """Have a JPEG decoded no larger than needed, and return the factor by which it shrinks."""
    width, longest = image.width, max(image.size)
    if box is not None:
        transposed = _ORIENTATIONS.get(_read_exif(image)[0], _UPRIGHT)[0]
        left, top, right, bottom = clip_box(box, *image.size[:: -1 if transposed else 1])
        longest = max(right - left, bottom - top)
    if longest < 2 * side:
        return 1
    wanted = math.ceil(image.width * side / longest), math.ceil(image.height * side / longest)
    drafted = image.draft(None, wanted)
    return width / drafted[1][2] if drafted else 1


def _read_exif(image: Image.Image) -> tuple[Any, datetime | None]:
    """The orientation tag and the time of capture. Broken metadata counts as none."""
    orientation = None
    try:
        exif = image.getexif()
        orientation = exif.get(ExifTags.Base.Orientation)
        taken = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
        fields = re.findall(r"\d+", taken or exif.get(ExifTags.Base.DateTime, ""))[:6]
        return orientation, datetime(*map(int, fields)) if fields else None  # type: ignore[arg-type]
    except Exception:
        return orientation, None


def _stored_region(
    box: Box | None, width: int, height: int, turn: tuple[bool, bool, bool]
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


def _over_white(values: Pixels) -> tuple[Pixels, Pixels | None]:
    if values.shape[2] == 3:
        return values, None
    alpha = values[..., 3:].astype(np.uint32)
    pixels = ((values[..., :3] * alpha + 255 * (255 - alpha) + 127) // 255).astype(np.uint8)
    return pixels, None if alpha.min() == 255 else values[..., 3].copy()
