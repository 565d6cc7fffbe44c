"""Any Pillow mode, bit depth and ICC profile to 8-bit sRGB."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image

from cbir_index.images.light import needs_conversion, relit
from cbir_index.media.decoders.base import HDR_TRANSFERS, Colors
from cbir_index.media.decoders.deep import value_range

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_MAX_SAMPLE, _SAMPLE_FORMAT, _UNSIGNED = 281, 339, (1,)  # TIFF tags, and a value
_BITS, _PHOTOMETRIC, _WHITE_IS_ZERO = 258, 262, 0
_PROFILE_SPACES = {"RGB": "RGB", "RGBA": "RGB", "L": "GRAY", "CMYK": "CMYK"}


class GreyRange(NamedTuple):
    black: float
    white: float
    dtype: np.dtype[Any]  # of the samples in the file; Pillow holds some in another


def grey_range(image: Image.Image) -> GreyRange | None:
    """The values of black and of white in a deep grey image; None for 8-bit modes."""
    if image.mode not in ("I", "F") and not image.mode.startswith("I;16"):
        return None
    tags, values = getattr(image, "tag_v2", {}), np.asarray(image)
    if image.mode == "I" and tags.get(_BITS) == (16,):  # Only signed samples take this mode.
        values = values.astype(np.int16)
    elif image.mode == "I" and tags and tags.get(_SAMPLE_FORMAT, _UNSIGNED) == _UNSIGNED:
        values = values.view(np.uint32)
    black, white = value_range(values)
    stated = tags.get(_MAX_SAMPLE, (0,))[0]
    if values.dtype.kind == "u" and white < stated < np.iinfo(values.dtype).max:
        white = stated
    if image.mode.startswith("I;16") and tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO:
        black, white = white, black
    return GreyRange(black, white, values.dtype)


def to_eight_bits(image: Image.Image, extremes: GreyRange | None) -> Image.Image:
    """The image in mode L, RGB, RGBA or CMYK, which can all be averaged."""
    if extremes is not None:
        black, white, dtype = extremes
        values = np.nan_to_num(np.asarray(image).astype(dtype, copy=False).astype(np.float32))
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


def to_srgb(image: Image.Image, colors: Colors) -> Image.Image:
    """An 8-bit image as RGB or RGBA in sRGB. An ICC profile decides, but cannot describe HDR."""
    mode = "RGBA" if image.mode == "RGBA" else "RGB"
    profile = None if colors.transfer in HDR_TRANSFERS else colors.profile
    if profile and (transform := _transform(profile, image.mode, mode)):
        return transform.apply(image)
    image = image if image.mode == mode else image.convert(mode)
    if not needs_conversion(colors):
        return image
    values = np.array(image)
    values[..., :3] = relit(values[..., :3], colors)
    return Image.fromarray(values)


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
