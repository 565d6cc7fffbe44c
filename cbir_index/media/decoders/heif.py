"""HEIC through pillow-heif and AVIF through Pillow, with what neither reads from their boxes."""

import io
import math
from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np
from PIL import Image, ImageFile

from cbir_index.errors import ImageError
from cbir_index.media.boxes import Box, boxes, find_box, size_of
from cbir_index.media.decoders.base import (
    HDR_TRANSFERS,
    Colors,
    Frame,
    Size,
    Turn,
    Wanted,
    check_size,
    turn_of,
)
from cbir_index.media.decoders.plain import PillowMedia

_VERSION_AND_FLAGS = 4  # bytes at the start of a "full" box
_HUGE_PIXELS = 64_000_000
_PHONE_THUMBNAIL = 320  # pixels


class Heif(PillowMedia):
    def open(self) -> ImageFile.ImageFile:
        brands = next(boxes(self.stream)).read(self.stream)
        self.stream.seek(0)
        if b"avif" in brands or b"avis" in brands:
            from PIL.AvifImagePlugin import AvifImageFile

            return AvifImageFile(self.stream)
        from pillow_heif.as_plugin import HeifImageFile

        return HeifImageFile(self.stream)

    def frame(self, wanted: Wanted, at: float | None = None) -> Frame:
        # libheif would paint the missing part green.
        if max(self._ends_of_items(), default=0) > size_of(self.stream):
            raise ImageError("damaged or cut short (the file ends before its picture does)")
        image, size = self.image, self.image.size
        check_size(size)
        colors = Colors(image.info.get("icc_profile"), *self._code_points())
        # pillow-heif takes a thumbnail only if it has the picture's shape, crop, turn and profile.
        least = wanted.least_size(size, Turn())
        if _PHONE_THUMBNAIL < max(least) <= _PHONE_THUMBNAIL * 4 / 3:  # near enough for a grid
            least = least[0] * 3 // 4, least[1] * 3 // 4
        previewed = wanted.previews and image.draft(None, least)
        huge = image.mode == "RGB" and math.prod(size) > _HUGE_PIXELS
        if image.format == "HEIF" and not previewed and (huge or colors.transfer in HDR_TRANSFERS):
            return Frame(self._from_libheif(least if huge else size), size, turn_of(image), colors)
        self.load()
        return Frame(image, size if previewed else image.size, turn_of(image), colors)

    def _from_libheif(self, least: Size) -> Image.Image:
        """Without Pillow's copy of a huge picture. HDR is rounded, since cutting bits tints it."""
        import pillow_heif

        self.make_room(self.image.size, 12)
        self.stream.seek(0)
        values = np.asarray(pillow_heif.open_heif(self.stream, convert_hdr_to_8bit=False))
        if 2 * least[0] < self.image.width:
            values = cv2.resize(values, (2 * least[0], 2 * least[1]), interpolation=cv2.INTER_AREA)
        return Image.fromarray(cv2.convertScaleAbs(values, alpha=255 / np.iinfo(values.dtype).max))

    @cached_property
    def _meta(self) -> dict[bytes, Box]:
        meta = find_box(self.stream, b"meta")
        inner = boxes(self.stream, meta, skip=_VERSION_AND_FLAGS) if meta else ()
        return {box.kind: box for box in inner}

    def _ends_of_items(self) -> Iterator[int]:
        """Where in the file each piece of each item ends, by the `iloc` box."""
        if b"iloc" not in self._meta:
            return
        fields = _Fields(self._meta[b"iloc"].read(self.stream))
        version = fields.version
        offset_bytes, length_bytes = divmod(fields.take(1), 16)
        base_bytes, index_bytes = divmod(fields.take(1), 16)
        id_bytes = 4 if version == 2 else 2
        for _ in range(fields.take(id_bytes)):
            fields.take(id_bytes)
            inside_another_box = fields.take(2) & 0x0F if version else 0
            in_another_file, base = fields.take(2), fields.take(base_bytes)
            for _ in range(fields.take(2)):
                fields.take(index_bytes if version else 0)
                end = base + fields.take(offset_bytes) + fields.take(length_bytes)
                yield 0 if inside_another_box or in_another_file else end

    def _code_points(self) -> tuple[int | None, int | None]:
        """The primaries and the transfer of the primary item. A gain map has its own."""
        if not {b"iprp", b"pitm"} <= self._meta.keys():
            return None, None
        inner = {box.kind: box for box in boxes(self.stream, self._meta[b"iprp"])}
        primary = int.from_bytes(self._meta[b"pitm"].read(self.stream)[_VERSION_AND_FLAGS:])
        numbers = _properties_of(primary, _Fields(inner[b"ipma"].read(self.stream)))
        for number, box in enumerate(boxes(self.stream, inner[b"ipco"]), start=1):
            if number in numbers and box.kind == b"colr":
                contents = box.read(self.stream)
                if contents.startswith(b"nclx"):
                    return int.from_bytes(contents[4:6]), int.from_bytes(contents[6:8])
        return None, None


class _Fields:
    """The numbers in a full box, one after another."""

    def __init__(self, contents: bytes) -> None:
        self._stream = io.BytesIO(contents)
        self.version, self.flags = self.take(1), self.take(3)

    def take(self, length: int) -> int:
        if len(field := self._stream.read(length)) < length:
            raise ValueError("a box ends early")
        return int.from_bytes(field)


def _properties_of(item: int, associations: _Fields) -> set[int]:
    width = 2 if associations.flags & 1 else 1
    for _ in range(associations.take(4)):
        owner = associations.take(4 if associations.version else 2)
        numbers = [associations.take(width) for _ in range(associations.take(1))]
        if owner == item:
            return {number % 2 ** (8 * width - 1) for number in numbers}  # less the "essential" bit
    return set()


DECODER = Heif
