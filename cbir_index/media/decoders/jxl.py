"""JPEG XL, through libjxl."""

from functools import cached_property

import pylibjxl
from PIL import Image

from cbir_index.arrays import Pixels
from cbir_index.errors import ImageError
from cbir_index.media.boxes import boxes
from cbir_index.media.decoders.base import Colors, Frame, Media, Readers, WantedSize
from cbir_index.media.decoders.plain import block_readers

_BARE_CODESTREAM = b"\xff\x0a"
_DECODER_BYTES = 20  # a pixel: libjxl works in floats


class JpegXl(Media):
    @cached_property
    def _data(self) -> bytes:
        self.stream.seek(0)
        return self.stream.read()

    @cached_property
    def _decoded(self) -> tuple[Pixels, dict[str, bytes]]:
        try:
            header = pylibjxl.probe(self._data)
        except (RuntimeError, ValueError) as error:
            raise ImageError("damaged or cut short (its JPEG XL header cannot be read)") from error
        self.make_room((header["width"], header["height"]), _DECODER_BYTES)
        self.resources.callback(vars(self).pop, "_decoded", None)
        return pylibjxl.decode(self._data, metadata=True)

    def frame(self, wanted: WantedSize, at: float | None = None) -> Frame:
        pixels, blocks = self._decoded
        image = Image.fromarray(pixels)  # libjxl has turned it upright.
        return Frame(image, image.size, colors=Colors(blocks.get("icc")))

    def readers(self) -> Readers:
        if self._data.startswith(_BARE_CODESTREAM):
            return {}
        found = {box.kind: box for box in boxes(self.stream)}
        if b"brob" in found:  # Compressed metadata, which the library gives only with the pixels.
            return block_readers(self._decoded[1].get("exif"), self._decoded[1].get("xmp"))
        exif, xmp = (found[k].read(self.stream) if k in found else b"" for k in (b"Exif", b"xml "))
        return block_readers(exif[4 + int.from_bytes(exif[:4]) :], xmp)

    def count_frames(self) -> int:
        """Two for any animation, since the library does not count its frames."""
        return 2 if pylibjxl.probe(self._data)["have_animation"] else 1
