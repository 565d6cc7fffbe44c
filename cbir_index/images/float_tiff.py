"""Floating-point TIFF in color or in double precision, which Pillow has no mode for."""

import struct
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin

from cbir_index.errors import ImageError
from cbir_index.images.color import white_of
from cbir_index.limits import MAX_FLOAT_PIXELS
from cbir_index.media.budget import DECODING

_FLOATING_POINT = 3


def open_float_tiff(stream: BinaryIO) -> Image.Image | None:
    """The first page, upright and in 8 bits; None if the file is of any other kind."""
    try:
        tags = TiffImagePlugin.ImageFileDirectory_v2(stream.read(8))
        stream.seek(tags.next)
        tags.load(stream)
        floating = tags[TiffImagePlugin.SAMPLEFORMAT][0] == _FLOATING_POINT
        pixels = tags[TiffImagePlugin.IMAGEWIDTH] * tags[TiffImagePlugin.IMAGELENGTH]
    except (SyntaxError, KeyError, struct.error):
        return None
    finally:
        stream.seek(0)
    if not floating or tags.get(TiffImagePlugin.BITSPERSAMPLE) == (32,):
        return None
    if pixels > MAX_FLOAT_PIXELS:
        raise ImageError(f"more pixels than the limit of {MAX_FLOAT_PIXELS // 10**6} megapixels")
    with DECODING.reserve(32 * pixels):
        values = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
        if values is None:
            raise ImageError("damaged or cut short")
        np.nan_to_num(values, copy=False, posinf=0, neginf=0)
        scaled = cv2.convertScaleAbs(values.clip(0, None, values), alpha=255 / white_of(values))
    order = cv2.COLOR_BGRA2RGBA if scaled.shape[2:] == (4,) else cv2.COLOR_BGR2RGB
    image = Image.fromarray(cv2.cvtColor(scaled, order))
    image.info["icc_profile"] = tags.get(TiffImagePlugin.ICCPROFILE)
    return image
