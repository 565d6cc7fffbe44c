"""The boxes that HEIC, AVIF, JPEG XL, CR3 and MP4 files are made of (ISO 14496-12)."""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple


class Box(NamedTuple):
    kind: bytes
    start: int  # of its contents
    end: int

    def read(self, stream: BinaryIO) -> bytes:
        stream.seek(self.start)
        return stream.read(min(self.end, size_of(stream)) - self.start)


def size_of(stream: BinaryIO) -> int:
    position, size = stream.tell(), stream.seek(0, io.SEEK_END)
    stream.seek(position)
    return size


def boxes(stream: BinaryIO, inside: Box | None = None, *, skip: int = 0) -> Iterator[Box]:
    """The boxes of a file, or those in a box after `skip` bytes. The last may run past the end."""
    position, end = (inside.start + skip, inside.end) if inside else (0, size_of(stream))
    while position + 8 <= end:
        stream.seek(position)
        if len(head := stream.read(16)) < 8:
            return
        length, kind = struct.unpack_from(">I4s", head)
        start = position + (16 if length == 1 else 8)
        length = {0: end - position, 1: int.from_bytes(head[8:])}.get(length, length)
        if position + length < start:
            return
        yield Box(kind, start, position + length)
        position += length


def find_box(
    stream: BinaryIO, kind: bytes, inside: Box | None = None, *, skip: int = 0
) -> Box | None:
    return next((box for box in boxes(stream, inside, skip=skip) if box.kind == kind), None)


def find_extension(stream: BinaryIO, uuid: str, inside: Box | None = None) -> Box | None:
    """A maker's own box, without the UUID that it starts with."""
    for kind, start, end in boxes(stream, inside):
        if kind == b"uuid" and Box(kind, start, start + 16).read(stream).hex() == uuid:
            return Box(kind, start + 16, end)
    return None


def embedded_xmp(stream: BinaryIO) -> bytes | None:
    """The packet where MP4 and CR3 keep it, or where QuickTime does."""
    box = find_extension(stream, "be7acfcb97a942e89c71999491e3afac")
    if not box and (movie := find_box(stream, b"moov")):
        user_data = find_box(stream, b"udta", movie)
        box = user_data and find_box(stream, b"XMP_", user_data)
    return box.read(stream) if box else None
