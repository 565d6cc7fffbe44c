"""Pillow's JPEG reader, without the host program's limit on pixels. `limits.py` has ours."""

import io
from typing import IO

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from cbir_index.media.segments import jpeg_segments

_FRAME_HEADERS = 0xC0, 0xC1, 0xC2
_USUAL_HEADER_BYTES = 1 << 17  # EXIF takes at most half of this.


class JpegFile(JpegImageFile):
    def _open(self) -> None:
        """Read the header. Past Pillow's limit, show it one that claims a single pixel."""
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
    for size in (_USUAL_HEADER_BYTES, -1):
        stream.seek(0)
        for kind, start, _, body in jpeg_segments(stream.read(size)):
            if kind in _FRAME_HEADERS:  # Its precision comes first.
                return start + 9, int.from_bytes(body[3:5]), int.from_bytes(body[1:3])
    return 0, 0, 0
