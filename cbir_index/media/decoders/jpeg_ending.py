"""Telling a JPEG that only lacks its end marker from one that lacks part of its picture."""

import io
import re
import zlib

from PIL.JpegImagePlugin import JpegImageFile

from cbir_index.limits import MAX_DECODED_PIXELS

_END = b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # other than a restart inside a scan
_SEQUENTIAL, _PROGRESSIVE, _SCAN = (0xC0, 0xC1), 0xC2, 0xDA
_COEFFICIENTS = 64
_OWN_ZEROS = 4  # More at the end of a scan are the unwritten part of a download.
# Two ways to go on, with each restart marker in case the data ends just before one.
_FILLERS = [
    b"".join(noise + bytes([0xFF, 0xD0 + restart]) for restart in range(8)) + noise
    for noise in (bytes(range(1, 250, 3)), bytes(range(250, 1, -5)))
]


def with_end_marker(data: bytes) -> bytes | None:
    """The file up to the end of its last scan, and the marker. None if it is cut short.

    libjpeg paints what is missing grey, and Pillow does not say so. But only a whole picture
    decodes the same whatever follows it.
    """
    if (end := _end_of_scans(data)) is None:
        return None
    body = data[: min(end, len(data[:end].rstrip(b"\0")) + _OWN_ZEROS)]
    try:
        whole = len({_checksum(body + filler + _END) for filler in _FILLERS}) == 1
    except OSError:
        return None
    return body + _END if whole else None


def _end_of_scans(data: bytes) -> int | None:
    """Where the scan ends that completes the picture, or None if there is no such scan."""
    position, progressive = 2, False
    lacking: set[tuple[int, int]] = set()  # components and their coefficients
    while found := _MARKER.search(data, position):
        kind, start = found[0][1], found.end()
        position = start + max(2, int.from_bytes(data[start : start + 2]))
        segment = data[start + 2 : position]
        if kind in (*_SEQUENTIAL, _PROGRESSIVE):
            progressive = kind == _PROGRESSIVE
            lacking = {(each, number) for each in segment[6::3] for number in range(_COEFFICIENTS)}
        elif kind == _SCAN and lacking and position < len(data) and len(segment) > 3:
            first, last, precision = segment[-3:] if progressive else (0, _COEFFICIENTS - 1, 0)
            if not precision & 0x0F:
                lacking -= {(each, n) for each in segment[1:-3:2] for n in range(first, last + 1)}
            if not lacking:
                following = _MARKER.search(data, position)
                return following.start() if following else len(data)
    return None


def _checksum(data: bytes) -> int:
    with JpegImageFile(io.BytesIO(data)) as image:
        # The last scans of a progressive file hold detail that only the full size shows.
        if not image.info.get("progressive") or image.width * image.height > MAX_DECODED_PIXELS / 4:
            image.draft(None, (1, 1))
        return zlib.crc32(image.tobytes())
