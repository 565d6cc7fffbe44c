"""Pillow's JPEG reader, without the host program's limit on pixels. `limits.py` has ours."""

import io
import struct
from typing import IO

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

_FRAME_HEADERS = b"\xff\xc0", b"\xff\xc1", b"\xff\xc2"
_SCAN = b"\xff\xda"
# A marker and its segment's length; in a frame header, then the precision, height and width.
_HEAD = struct.Struct(">2sHBHH")


class JpegFile(JpegImageFile):
    def _open(self) -> None:
        """Pillow applies that limit as it reads the header, so it is shown one of a pixel."""
        stream = self.fp
        assert stream
        end, width, height = _frame_header(stream)
        stream.seek(0)
        if width * height <= (Image.MAX_IMAGE_PIXELS or width * height):
            super()._open()
            return
        self.fp = shown = io.BytesIO(stream.read())
        shown.getbuffer()[end - 4 : end] = b"\0\1\0\1"
        super()._open()
        self.fp, self._size = stream, (width, height)
        self.tile = [
            each._replace(extents=each.extents and (0, 0, *self.size)) for each in self.tile
        ]


def _frame_header(stream: IO[bytes]) -> tuple[int, int, int]:
    """Where the size ends in the file, and the width and height. Zeros if they are not found."""
    position = stream.seek(2)
    while len(head := stream.read(_HEAD.size)) == _HEAD.size and head[0] == 0xFF:
        marker, length, _, height, width = _HEAD.unpack(head)
        if marker in _FRAME_HEADERS:
            return position + _HEAD.size, width, height
        if marker == _SCAN:
            break
        position = stream.seek(position + (1 if marker == b"\xff\xff" else 2 + length))
    return 0, 0, 0
