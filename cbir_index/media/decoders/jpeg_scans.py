"""The scans of a JPEG: whether they hold the whole picture, and which a small copy needs."""

import io
import zlib
from collections.abc import Iterator

from cbir_index.limits import MAX_DECODED_PIXELS
from cbir_index.media.decoders.jpeg_file import JpegFile
from cbir_index.media.segments import END_OF_JPEG, JpegSegment, jpeg_segments

_SEQUENTIAL, _PROGRESSIVE, _SCAN, _QUANTIZERS = (0xC0, 0xC1), 0xC2, 0xDA, 0xDB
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
    if not (end := next((each.end for each, completes in _segments(data) if completes), None)):
        return None
    body = data[: min(end, len(data[:end].rstrip(b"\0")) + _OWN_ZEROS)]
    try:
        whole = len({_checksum(body + filler + END_OF_JPEG) for filler in _FILLERS}) == 1
    except OSError:
        return None
    return body + END_OF_JPEG if whole else None


def block_means_only(data: bytes) -> bytes | None:
    """A whole progressive JPEG without its scans of detail, which 1/8 of its size cannot show."""
    kept = bytearray(data[:2])
    for (kind, start, end, header), completes in _segments(data):
        if kind == _QUANTIZERS and header[0] < 16:
            # A zero here keeps libjpeg from guessing the missing detail, which would blur.
            kept += data[start : start + 6] + b"\0" + data[start + 7 : end]
        elif kind != _SCAN or header[-3] == 0:
            kept += data[start:end]
        if completes:
            return bytes(kept + END_OF_JPEG) if data.startswith(END_OF_JPEG, end) else None
    return None


def _segments(data: bytes) -> Iterator[tuple[JpegSegment, bool]]:
    """Each segment, and whether it is the scan with which the picture is whole."""
    progressive, lacking = False, set[tuple[int, int]]()  # components and their coefficients
    for segment in jpeg_segments(data):
        kind, header, completes = segment.kind, segment.body, False
        if kind in (_SCAN, _QUANTIZERS) and len(header) < 4:
            return
        if kind in (*_SEQUENTIAL, _PROGRESSIVE):
            progressive = kind == _PROGRESSIVE
            lacking = {(each, number) for each in header[6::3] for number in range(_COEFFICIENTS)}
        elif kind == _SCAN and lacking:
            first, last, precision = header[-3:] if progressive else (0, _COEFFICIENTS - 1, 0)
            if not precision & 0x0F:
                lacking -= {(each, n) for each in header[1:-3:2] for n in range(first, last + 1)}
            completes = not lacking
        yield segment, completes


def _checksum(data: bytes) -> int:
    with JpegFile(io.BytesIO(data)) as image:
        # The last scans of a progressive file hold detail that only the full size shows.
        if not image.info.get("progressive") or image.width * image.height > MAX_DECODED_PIXELS / 4:
            image.draft(None, (1, 1))
        return zlib.crc32(image.tobytes())
