"""JPEG, decoded no larger than needed."""

import io
import math
from collections.abc import Callable

from PIL import ImageFile
from PIL.JpegImagePlugin import JpegImageFile, jpeg_factory

from cbir_index.media.decoders.base import Colors, Frame, Size, Wanted, check_size, turn_of
from cbir_index.media.decoders.plain import PillowMedia
from cbir_index.media.tags.statement import Statement

_MP_ENTRIES = 0xB002


class Jpeg(PillowMedia):
    def open(self) -> ImageFile.ImageFile:
        return JpegImageFile(self.stream)

    def frame(self, wanted: Wanted, at: float | None = None) -> Frame:
        size, turn = self.image.size, turn_of(self.image)
        check_size(size)
        extent = self.load_at_least(wanted.least_size(size, turn))
        return Frame(self.image, size, turn, Colors(self.image.info.get("icc_profile")), extent)

    def load_at_least(self, least: Size) -> tuple[float, float] | None:
        """Decode the image at a reduced size, and return the extent of the picture in it."""
        try:
            return self._load(least)
        except OSError:
            from cbir_index.media.decoders.jpeg_ending import with_end_marker

            self.stream.seek(0)
            if not (mended := with_end_marker(self.stream.read())):
                raise
            self.image = JpegImageFile(io.BytesIO(mended))
            return self._load(least)

    def _load(self, least: Size) -> tuple[float, float] | None:
        image = self.image
        # Progressive JPEG keeps every coefficient in memory, however small the output.
        coefficients = 4 * math.prod(image.size) if image.info.get("progressive") else 0
        drafted = image.draft(None, least) if 2 * least[0] <= image.width else None
        self.make_room(image.size, 4, coefficients)
        image.load()
        return drafted[1][2:] if drafted else None

    def readers(self) -> dict[str, Callable[[], Statement]]:
        readers = super().readers()
        if "photoshop" in self.image.info:
            from cbir_index.media.tags.iptc import iptc_statement

            readers["iptc"] = lambda: iptc_statement(self.image)
        return readers

    def count_frames(self) -> int:
        """The views of a stereo MPO count, and a camera's embedded previews do not."""
        self.stream.seek(0)
        entries = getattr(jpeg_factory(self.stream), "mpinfo", {}).get(_MP_ENTRIES, ())
        return max(1, sum("Thumbnail" not in each["Attribute"]["MPType"] for each in entries))


DECODER = Jpeg
