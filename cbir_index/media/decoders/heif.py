"""HEIC through pillow-heif and AVIF through Pillow, with what neither reads from their boxes."""

import math

import cv2
import numpy as np
from PIL import Image, ImageFile

from cbir_index.errors import ImageError
from cbir_index.media.boxes import boxes
from cbir_index.media.decoders.base import (
    HDR_TRANSFERS,
    Colors,
    Frame,
    Orientation,
    Size,
    WantedSize,
    check_size,
    orientation_of,
)
from cbir_index.media.decoders.heif_items import HeifItems
from cbir_index.media.decoders.plain import PillowMedia

_HUGE_PIXELS = 64_000_000
_PHONE_THUMBNAIL = 320  # pixels


class Heif(PillowMedia):
    def open(self) -> ImageFile.ImageFile:
        brands = next(boxes(self.stream)).read(self.stream)
        self.stream.seek(0)
        if b"avif" in brands or b"avis" in brands:
            from PIL.AvifImagePlugin import AvifImageFile

            return AvifImageFile(self.stream)
        from pillow_heif.as_plugin import HeifImageFile

        return HeifImageFile(self.stream)

    def frame(self, wanted: WantedSize, at: float | None = None) -> Frame:
        items = HeifItems(self.stream)
        if not items.are_whole():  # libheif would paint the missing part green.
            raise ImageError("damaged or cut short (the file ends before its picture does)")
        image, size = self.image, self.image.size
        check_size(size)
        colors = Colors(image.info.get("icc_profile"), *items.code_points())
        # pillow-heif takes a thumbnail only if it has the picture's shape, crop, turn and profile.
        least = wanted.least_size(size, Orientation())
        if _PHONE_THUMBNAIL < max(least) <= _PHONE_THUMBNAIL * 4 / 3:  # near enough for a grid
            least = least[0] * 3 // 4, least[1] * 3 // 4
        previewed = wanted.previews and image.draft(None, least)
        huge = image.mode == "RGB" and math.prod(size) > _HUGE_PIXELS
        if image.format == "HEIF" and not previewed and (huge or colors.transfer in HDR_TRANSFERS):
            return Frame(
                self._from_libheif(least if huge else size), size, orientation_of(image), colors
            )
        self.load()
        return Frame(image, size if previewed else image.size, orientation_of(image), colors)

    def _from_libheif(self, least: Size) -> Image.Image:
        """Decode without Pillow, which copies a huge picture, and tints HDR by cutting bits."""
        import pillow_heif

        self.make_room(self.image.size, 12)
        self.stream.seek(0)
        values = np.asarray(pillow_heif.open_heif(self.stream, convert_hdr_to_8bit=False))
        if 2 * least[0] < self.image.width:
            values = cv2.resize(values, (2 * least[0], 2 * least[1]), interpolation=cv2.INTER_AREA)
        return Image.fromarray(cv2.convertScaleAbs(values, alpha=255 / np.iinfo(values.dtype).max))
