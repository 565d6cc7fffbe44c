"""Any Pillow mode, bit depth and ICC profile to 8-bit sRGB."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from cbir_index.arrays import Array

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_BRIGHTEST_HIGHLIGHT = 16  # in an HDR picture whose white is 1
_BITS, _PHOTOMETRIC, _WHITE_IS_ZERO = 258, 262, 0  # TIFF tags, and a value
_PROFILE_SPACES = {"RGB": "RGB", "RGBA": "RGB", "L": "GRAY", "CMYK": "CMYK"}


def grey_range(image: Image.Image) -> tuple[float, float] | None:
    """The values of black and of white in a deep grey image; None for 8-bit modes."""
    tags = getattr(image, "tag_v2", {})
    if image.mode.startswith("I;16"):
        return (65535, 0) if tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO else (0, 65535)
    if image.mode == "I" and tags.get(_BITS) == (16,):  # Only signed samples take this mode.
        return -32768 if np.asarray(image).min() < 0 else 0, 32767
    return (0, white_of(np.asarray(image))) if image.mode in ("I", "F") else None


def white_of(values: Array) -> float:
    """Floats and 32-bit integers declare no range: take the customary one that holds them."""
    peak = float(values.max(initial=0, where=np.isfinite(values)))
    if values.dtype.kind == "f" and peak <= _BRIGHTEST_HIGHLIGHT:
        return 1
    return next((white for white in (255, 65535) if peak <= white), peak)


def to_eight_bits(image: Image.Image, extremes: tuple[float, float] | None) -> Image.Image:
    """The image in mode L, RGB, RGBA or CMYK, which can all be averaged."""
    if extremes is not None:
        black, white = extremes
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        grey = Image.fromarray(
            (255 * ((values - black) / (white - black)).clip(0, 1)).round().astype(np.uint8)
        )
        if "transparency" not in image.info:
            return grey
        opaque = Image.fromarray(values != image.info["transparency"]).convert("L")
        return Image.merge("RGBA", (grey, grey, grey, opaque))
    if image.has_transparency_data:
        return image if image.mode == "RGBA" else image.convert("RGBA")
    return image if image.mode in _PROFILE_SPACES else image.convert("RGB")


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """An 8-bit image as RGB or RGBA in sRGB, read through its ICC profile if it has one."""
    mode = "RGBA" if image.mode == "RGBA" else "RGB"
    if profile and (transform := _transform(profile, image.mode, mode)):
        return transform.apply(image)
    return image if image.mode == mode else image.convert(mode)


@lru_cache(maxsize=32)
def _transform(profile: bytes, mode_in: str, mode_out: str) -> "ImageCmsTransform | None":
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if source.profile.xcolor_space.strip() != _PROFILE_SPACES[mode_in]:
            return None
        # Without its one-pixel cache, a transform can be shared between threads.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode_in, mode_out, flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError):
        return None  # Viewers ignore a broken profile too.
