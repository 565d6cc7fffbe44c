"""The further pictures that a JPEG lists in its Multi-Picture index (CIPA DC-007)."""

import io
import struct
from typing import BinaryIO, NamedTuple

from PIL import Image
from PIL.ExifTags import Base
from PIL.JpegImagePlugin import JpegImageFile

from cbir_index.media.decoders.base import Size
from cbir_index.media.tags.exif import read_directory, read_exif
from cbir_index.media.tags.values import text

_ENTRIES, _ENTRY_BYTES = 0xB002, 16
_LARGE_THUMBNAIL = 0x01  # a class of pictures


class MpItem(NamedTuple):
    is_preview: bool
    start: int
    length: int


def listed_pictures(image: Image.Image) -> list[MpItem]:
    """The pictures in the index, the main one first. Most files have no index."""
    if not (index := image.info.get("mp")):
        return []
    table = read_directory(io.BytesIO(index)).get(_ENTRIES)
    if not isinstance(table, bytes) or len(table) % _ENTRY_BYTES:
        return []
    entries = struct.iter_unpack(f"{'>' if index.startswith(b'MM') else '<'}3I4x", table)
    return [
        MpItem(kind >> 16 & 0xFF == _LARGE_THUMBNAIL, offset and image.info["mpoffset"] + offset, n)
        for kind, n, offset in entries
    ]


def current_preview(image: Image.Image, stream: BinaryIO, least: Size) -> JpegImageFile | None:
    """The camera's smallest preview of at least this size, if the picture is as the camera left it.

    An editor that copies the index along cannot code the picture to the very length that it states.
    """
    main, *others = listed_pictures(image) or [MpItem(False, 0, 0)]
    previews = sorted((each for each in others if each.is_preview), key=lambda each: each.length)
    if not previews or main.length < 2 or not _is_unedited(image):
        return None
    stream.seek(main.length - 2)
    if stream.read(2) != b"\xff\xd9":
        return None
    for _, start, length in previews:
        stream.seek(start)
        if start >= main.length and (data := stream.read(length)).startswith(b"\xff\xd8\xff"):
            preview = JpegImageFile(io.BytesIO(data))
            skew = abs(preview.width * image.height - preview.height * image.width)
            if preview.width >= least[0] and skew <= 2 * max(image.size):
                return preview
    return None


def _is_unedited(image: Image.Image) -> bool:
    main, photo, _ = read_exif(image.info.get("exif", b""))
    taken = text(photo.get(Base.DateTimeOriginal))
    stated_size = photo.get(Base.ExifImageWidth), photo.get(Base.ExifImageHeight)
    return bool(taken) and taken == text(main.get(Base.DateTime)) and stated_size == image.size
