"""Everything in a JPEG, PNG or WebP file beside its picture, as named blocks of bytes.

Pillow passes over the blocks that it does not know, and those count here as much as any.
"""

import io
import re
import struct
from collections.abc import Callable, Iterator
from typing import TypeAlias

from cbir_index.media.segments import END_OF_JPEG, jpeg_segments, png_chunks

Block: TypeAlias = tuple[str, bytes]

EXIF, PROFILE, XMP, TAIL = "EXIF", "a color profile", "XMP", "data after the picture"

_COMMENT = 0xFE
_JPEG_BLOCKS = {
    b"Exif\0": EXIF,
    b"ICC_PROFILE\0": PROFILE,
    b"http://ns.adobe.com/x": XMP,
    b"Photoshop 3.0\0": "IPTC",
    b"MPF\0": "further pictures",
}
# They only say how the pixels are coded, or by what.
_JPEG_CODING = re.compile(
    rb"JFIF\0.{9}|Adobe.{7}|Lavc[\d.]+\0?|Created with GIMP"
    rb"|CREATOR: gd-jpeg v[\d.]+ \(using IJG JPEG v\d+\), (quality = \d+|default quality)\n?",
    re.DOTALL,
)
_PNG_CODING = b"IHDR PLTE IDAT IEND tRNS sRGB sBIT bKGD pHYs tIME".split()
_WEBP_CODING = b"VP8 ", b"VP8L", b"VP8X", b"ALPH"
_CHUNK_NAMES = {
    **dict.fromkeys([b"eXIf", b"EXIF"], EXIF),
    **dict.fromkeys([b"iCCP", b"ICCP"], PROFILE),
    **dict.fromkeys([b"tEXt", b"zTXt", b"iTXt"], "text"),
    b"XMP ": XMP,
}


def _jpeg(data: bytes) -> Iterator[Block]:
    end = 0
    for segment in jpeg_segments(data):
        code, _, end, body = segment
        if code >= 0xE0 and not _JPEG_CODING.fullmatch(body):
            names = [name for prefix, name in _JPEG_BLOCKS.items() if body.startswith(prefix)]
            unknown = "a comment" if code == _COMMENT else f"an APP{code - 0xE0} block"
            yield names[0] if names else unknown, body
    yield from _tail(data[end:].removeprefix(END_OF_JPEG))


def _png(data: bytes) -> Iterator[Block]:
    stream, end = io.BytesIO(data), 0
    if data[24] > 8:
        yield "16 bits a channel", data
    for kind, length, span in png_chunks(stream):
        if kind not in _PNG_CODING:
            yield _chunk(kind, stream.read(length))
        end = span.stop
    yield from _tail(data[end:])


def _webp(data: bytes) -> Iterator[Block]:
    position, end = 12, min(len(data), 8 + int.from_bytes(data[4:8], "little"))
    while position + 8 <= end:
        kind, size = struct.unpack_from("<4sI", data, position)
        if kind not in _WEBP_CODING:
            yield _chunk(kind, data[position + 8 : position + 8 + size])
        position += 8 + size + size % 2
    yield from _tail(data[position:])


def _chunk(kind: bytes, body: bytes) -> Block:
    return _CHUNK_NAMES.get(kind, f"a {kind.decode('ascii', 'replace')} chunk"), body


def _tail(rest: bytes) -> Iterator[Block]:
    """A motion photo's clip, a gain map or a depth map. Padding is nothing."""
    if rest.strip(b"\0\xff"):
        yield TAIL, rest


# By Pillow's name of the format.
READERS: dict[str, Callable[[bytes], Iterator[Block]]] = {
    "JPEG": _jpeg,
    "PNG": _png,
    "WEBP": _webp,
}
