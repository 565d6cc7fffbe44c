"""Pixels to the bytes of a picture file, for pages and terminals."""

import io

from PIL import Image

from cbir_index.arrays import Pixels


def encode_jpeg(pixels: Pixels, *, quality: int = 85) -> bytes:
    return _encode(pixels, "JPEG", quality=quality)


def encode_png(pixels: Pixels) -> bytes:
    return _encode(pixels, "PNG")


def _encode(pixels: Pixels, kind: str, **options: int) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind, **options)
    return buffer.getvalue()
