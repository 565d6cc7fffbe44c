"""JPEG, decoded no larger than needed."""

import io
import math
from contextlib import suppress

import numpy as np
from PIL import ImageFile

from cbir_index.media.decoders.base import (
    Frame,
    Readers,
    Size,
    WantedSize,
    check_size,
    orientation_of,
)
from cbir_index.media.decoders.jpeg_file import JpegFile
from cbir_index.media.decoders.plain import PillowMedia, colors_of

_BLOCK = 8  # pixels a side


class Jpeg(PillowMedia):
    def open(self) -> ImageFile.ImageFile:
        image = JpegFile(self.stream)
        self._turn = orientation_of(image)
        return image

    def frame(self, wanted: WantedSize, at: float | None = None) -> Frame:
        size, turn = self.image.size, self._turn
        check_size(size)
        least, colors = wanted.least_size(size, turn), colors_of(self.image)
        if wanted.previews:
            with suppress(OSError, SyntaxError):  # The picture itself may be sound.
                if quick := self._stand_in(least):
                    return Frame(quick, size, turn, colors, self._load(quick, least))
        extent = self.load_at_least(least)
        return Frame(self.image, size, turn, colors, extent)

    def _stand_in(self, least: Size) -> ImageFile.ImageFile | None:
        """A JPEG that shows the same at this size, and is faster to decode."""
        image = self.image
        if "mp" in image.info:
            from cbir_index.media.decoders.jpeg_previews import current_preview

            if preview := current_preview(image, self.stream, least):
                return preview
        if image.info.get("progressive") and all(
            np.greater_equal(image.size, _BLOCK * np.array(least))
        ):
            from cbir_index.media.decoders.jpeg_scans import block_means_only

            self.stream.seek(0)
            if coarse := block_means_only(self.stream.read()):
                return JpegFile(io.BytesIO(coarse))
        return None

    def load_at_least(self, least: Size) -> tuple[float, float] | None:
        """Decode the image at a reduced size, and return the extent of the picture in it."""
        try:
            return self._load(self.image, least)
        except OSError:
            from cbir_index.media.decoders.jpeg_scans import with_end_marker

            self.stream.seek(0)
            if not (mended := with_end_marker(self.stream.read())):
                raise
            self.image = JpegFile(io.BytesIO(mended))
            return self._load(self.image, least)

    def _load(self, image: ImageFile.ImageFile, least: Size) -> tuple[float, float] | None:
        # Progressive JPEG keeps every coefficient in memory, however small the output.
        coefficients = 4 * math.prod(image.size) if image.info.get("progressive") else 0
        drafted = image.draft(None, least) if 2 * least[0] <= image.width else None
        self.make_room(image.size, 4, coefficients)
        image.load()
        return drafted[1][2:] if drafted else None

    def readers(self) -> Readers:
        readers = super().readers()
        if "exif" in readers:  # Pillow has read its first directory, for the orientation.
            from cbir_index.media.tags.exif import exif_tags, read_exif

            block = self.image.info["exif"]
            readers["exif"] = lambda: exif_tags(read_exif(block, self.image.getexif()))
        if "photoshop" in self.image.info:
            from cbir_index.media.tags.iptc import iptc_tags

            readers["iptc"] = lambda: iptc_tags(self.image)
        return readers

    def count_frames(self) -> int:
        """How many views a stereo MPO has. A camera's embedded previews do not count."""
        from cbir_index.media.decoders.jpeg_previews import listed_pictures

        return max(1, sum(not each.is_preview for each in listed_pictures(self.image)))
