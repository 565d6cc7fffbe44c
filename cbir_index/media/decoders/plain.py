"""The formats that Pillow reads as they are, and the base of those that need more care.

Pillow's classes are called directly. `Image.open` would apply the host program's limit on pixels,
which refuses a 200 MP phone photo, and would try whatever plugins that program has registered.
"""

from dataclasses import replace
from importlib import import_module
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageFile

from cbir_index.arrays import Array
from cbir_index.errors import ImageError
from cbir_index.media.decoders.base import (
    ADOBE_RGB,
    Colors,
    Frame,
    Media,
    Readers,
    WantedSize,
    orientation_of,
)

_PLUGINS = {b"R": "WebP", b"G": "Gif", b"B": "Bmp", b"P": "Ppm"}  # by a file's first byte
# Bytes a pixel that decoding holds, with the codec's own buffers; 4 for the other formats.
_DECODER_BYTES = {"WEBP": 16, "AVIF": 12, "HEIF": 10}


class PillowMedia(Media):
    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        self.image = self.open()
        self.resources.callback(self._release)

    def open(self) -> ImageFile.ImageFile:
        plugin = _PLUGINS[self.stream.read(1)]
        self.stream.seek(0)
        return getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")(self.stream)

    def frame(self, wanted: WantedSize, at: float | None = None) -> Frame:
        image = self.image
        if image.format == "WEBP" and image.mode == "RGB" and self.count_frames() == 1:
            return replace(frame_of(image), image=self._opaque_webp())
        self.load()
        return frame_of(image)

    def _opaque_webp(self) -> Image.Image:
        """The same pixels as Pillow gives, in half the time: it plays WebP as an animation."""
        self.make_room(self.image.size, 10)
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        return Image.fromarray(decode_with_opencv(self, flags))

    def load(self) -> None:
        self.make_room(self.image.size, _DECODER_BYTES.get(self.image.format or "", 4))
        self.image.load()

    def readers(self) -> Readers:
        return block_readers(self.image.info.get("exif"), self.image.info.get("xmp"))

    def count_frames(self) -> int:
        return getattr(self.image, "n_frames", 1)

    def _release(self) -> None:
        Image.Image.close(self.image)  # The subclass would close the caller's stream too.


def decode_with_opencv(media: Media, flags: int) -> Array:
    media.stream.seek(0)
    if (values := cv2.imdecode(np.frombuffer(media.stream.read(), np.uint8), flags)) is None:
        raise ImageError("damaged or cut short")
    return values


def frame_of(image: Image.Image) -> Frame:
    """A loaded image, with the orientation and the profile that it carries."""
    return Frame(image, image.size, orientation_of(image), colors_of(image))


def colors_of(image: Image.Image) -> Colors:
    """By its profile, or else by EXIF, since a camera that is set to Adobe RGB embeds none."""
    profile, exif = image.info.get("icc_profile"), image.info.get("exif")
    if not profile and isinstance(exif, bytes) and b"R03" in exif:
        from cbir_index.media.tags.exif import is_adobe_rgb

        if is_adobe_rgb(exif):
            return ADOBE_RGB
    return Colors(profile)


def block_readers(exif: bytes | None, xmp: bytes | None) -> Readers:
    readers: Readers = {}
    if exif:
        from cbir_index.media.tags.exif import exif_tags, read_exif

        readers["exif"] = lambda: exif_tags(read_exif(exif))
    if xmp:
        from cbir_index.media.tags.xmp import xmp_tags

        readers["xmp"] = lambda: xmp_tags(xmp)
    return readers
