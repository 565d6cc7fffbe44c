"""Samples of more than 8 bits: the range that they use, and color that Pillow cannot hold."""

import cv2
import numpy as np
from PIL import Image

from cbir_index.arrays import Array
from cbir_index.limits import MAX_FLOAT_PIXELS
from cbir_index.media.decoders.base import Media, Size, check_size
from cbir_index.media.decoders.plain import decode_with_opencv

_BRIGHTEST_HIGHLIGHT = 16  # in an HDR picture whose white is 1
_SENSOR_BITS = (8, 10, 12, 14, 16, 24, 31, 32)
_FOURTEEN_BITS = 64  # their ceiling in the high byte, which is all that Pillow keeps of color


def value_range(values: Array) -> tuple[float, float]:
    """The values of black and of white.

    Cameras and scanners put 10, 12 or 14 bits into 16, and floats declare no range at all. So this
    is the narrowest customary range that holds the values.
    """
    if values.dtype.kind == "f":
        peak = float(values.max(initial=0, where=np.isfinite(values)))
        whites = (1,) if peak <= _BRIGHTEST_HIGHLIGHT else (255, 65535, peak)
        return 0, next((white for white in whites if peak <= white), 1)
    least, peak, limits = int(values.min()), int(values.max()), np.iinfo(values.dtype)
    if least < 0:
        fills_its_type = peak - least > limits.max // 2
        return (limits.min, limits.max) if fills_its_type else (least, max(peak, least + 1))
    if values.itemsize == 2 and limits.min == 0 and _was_eight_bits(values):
        return 0, limits.max
    white = min(limits.max, next(2**bits - 1 for bits in _SENSOR_BITS if peak < 2**bits))
    return 0, peak if white > 65535 and 2 * peak < white else white  # Counts follow no custom.


def _was_eight_bits(values: Array) -> bool:
    """Whether 16-bit values were scaled up from 8 bits, and so use the whole range."""
    sample = values[:: max(1, len(values) // 64)]
    return bool(sample.any()) and not ((sample % 257).any() and (sample % 256).any())


def with_unused_bits_dropped(media: Media, image: Image.Image) -> Image.Image:
    """A loaded image of 16-bit color, read again in full depth if its high bits are all unused."""
    if image.mode != "RGB" or image.width * image.height > MAX_FLOAT_PIXELS:
        return image
    peak = max(np.ravel(image.getextrema()))
    return read_deep_color(media, image.size) if peak < _FOURTEEN_BITS else image


def read_deep_color(media: Media, size: Size) -> Image.Image:
    """The file's first picture through OpenCV, in 8 bits. A TIFF comes out upright."""
    check_size(size, MAX_FLOAT_PIXELS)
    media.make_room(size, 32)
    values = decode_with_opencv(media, cv2.IMREAD_UNCHANGED)
    black, white = value_range(values)
    values = np.nan_to_num(values.astype(np.float32, copy=False), copy=False, posinf=0, neginf=0)
    gain = 255 / (white - black)
    scaled = cv2.convertScaleAbs(values.clip(black, None, values), alpha=gain, beta=-black * gain)
    order = cv2.COLOR_BGRA2RGBA if scaled.shape[2:] == (4,) else cv2.COLOR_BGR2RGB
    return Image.fromarray(cv2.cvtColor(scaled, order))
