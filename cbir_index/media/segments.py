"""The segments of a JPEG file and the chunks of a PNG file, in order."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

END_OF_JPEG = b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # other than a restart inside a scan
_PNG_SIGNATURE_BYTES = 8


class JpegSegment(NamedTuple):
    kind: int
    start: int
    end: int  # of a scan, after its coded data
    body: bytes


def jpeg_segments(data: bytes) -> Iterator[JpegSegment]:
    """Up to the end marker, or to where `data` is cut short."""
    found = _MARKER.search(data, 2)
    while found and found[0] != END_OF_JPEG:
        kind, start = found[0][1], found.start()
        after = start + 2 + max(2, int.from_bytes(data[start + 2 : start + 4]))
        if after >= len(data):
            return
        body, found = data[start + 4 : after], _MARKER.search(data, after)
        yield JpegSegment(kind, start, found.start() if found else len(data), body)


def png_chunks(stream: BinaryIO) -> Iterator[tuple[bytes, int, range]]:
    """Each chunk's type, length and place in the file, with the stream at its contents."""
    position, kind = stream.seek(_PNG_SIGNATURE_BYTES), b""
    while kind != b"IEND" and len(head := stream.read(8)) == 8 and head[4:].isalpha():
        length, kind = struct.unpack(">I4s", head)
        yield kind, length, range(position, position + length + 12)
        position = stream.seek(position + length + 12)
