"""TIFF, in any depth."""

from functools import cached_property
from typing import Any, BinaryIO

from PIL import Image
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import TiffImageFile

from cbir_index.media.decoders.base import Colors, Frame, Media, Readers, WantedSize
from cbir_index.media.decoders.deep import read_deep_color, with_unused_bits_dropped
from cbir_index.media.decoders.plain import block_readers
from cbir_index.media.tags.exif import Exif, exif_tags, read_directory, read_exif
from cbir_index.media.tags.iptc import iptc_tags

_REDUCED_COPY = 1  # a NewSubfileType
_SENSOR_LAYOUTS = (32803, 34892)  # values of PhotometricInterpretation


class Tiff(Media):
    @cached_property
    def _image(self) -> TiffImageFile:
        self.stream.seek(0)
        image = TiffImageFile(self.stream)
        self.resources.callback(Image.Image.close, image)
        return image

    @cached_property
    def _exif(self) -> Exif:
        return read_exif(self.stream)

    def frame(self, wanted: WantedSize, at: float | None = None) -> Frame:
        tags = self._exif.main
        stored = tags[Base.ImageWidth], tags[Base.ImageLength]
        bits = tags.get(Base.BitsPerSample, (1,))
        image: Image.Image
        if self._pillow_lacks_a_mode(bits):
            image = read_deep_color(self, stored)
        else:
            image = self._image
            self.make_room(stored, 4)
            image.im = Image.new(image.mode, stored, None).im  # Else the host's limit would apply.
            image.load()  # It turns itself upright.
            image = with_unused_bits_dropped(self, image) if bits[0] == 16 else image
        return Frame(image, image.size, colors=Colors(tags.get(Base.InterColorProfile)))

    def _pillow_lacks_a_mode(self, bits: tuple[int, ...]) -> bool:
        try:
            return not self._image.mode
        except SyntaxError:
            if bits[0] < 16:
                raise
            return True

    def readers(self) -> Readers:
        readers = tiff_readers(self._exif)
        if Base.IPTCNAA in self._exif.main:
            readers["iptc"] = lambda: iptc_tags(self._image)
        return readers

    def count_frames(self) -> int:
        offsets: list[int | None] = [None]
        while (following := getattr(read_directory(self.stream, offsets[-1]), "next", 0)) and (
            following not in offsets
        ):
            offsets.append(following)
        return len(offsets)


def tiff_readers(exif: Exif) -> Readers:
    xmp: Any = exif.main.get(Base.XMLPacket)
    xmp = xmp[0] if isinstance(xmp, tuple) and xmp else xmp
    packet = xmp.encode("latin-1") if isinstance(xmp, str) else xmp
    return block_readers(None, packet) | {"exif": lambda: exif_tags(exif)}


def holds_sensor_data(stream: BinaryIO) -> bool:
    """Whether this is camera RAW, whose first picture would be only a tiny preview."""
    tags = read_directory(stream)
    return (
        Base.DNGVersion in tags
        or tags.get(Base.PhotometricInterpretation) in _SENSOR_LAYOUTS
        or (Base.SubIFDs in tags and tags.get(Base.NewSubfileType) == _REDUCED_COPY)
    )
