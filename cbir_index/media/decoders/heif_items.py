"""What the `meta` box of a HEIC or AVIF file says, and the decoders do not pass on."""

import io
from collections.abc import Iterator
from typing import BinaryIO

from cbir_index.media.boxes import Box, boxes, find_box, size_of

_VERSION_AND_FLAGS = 4  # bytes at the start of a "full" box
_CODED_PICTURES = (b"hvc1", b"av01")
_UNWRITTEN = bytes(32)  # No coded picture ends so, but a download that reserved its space does.


class HeifItems:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream, meta = stream, find_box(stream, b"meta")
        inner = boxes(stream, meta, skip=_VERSION_AND_FLAGS) if meta else ()
        self._meta = {box.kind: box for box in inner}

    def are_whole(self) -> bool:
        ends, coded = list(self._ends_of_items()), self._coded_items()
        if any(end > size_of(self._stream) for _, end in ends):
            return False
        last = max((end for item, end in ends if item in coded), default=0)
        return Box(b"", max(0, last - len(_UNWRITTEN)), last).read(self._stream) != _UNWRITTEN

    def _coded_items(self) -> set[int]:
        if not (listing := self._meta.get(b"iinf")):
            return set()
        count_bytes = 4 if _Fields(listing.read(self._stream)).version else 2
        coded = set()
        for box in boxes(self._stream, listing, skip=_VERSION_AND_FLAGS + count_bytes):
            if (fields := _Fields(box.read(self._stream))).version >= 2:
                item = fields.take(4 if fields.version > 2 else 2)
                _, kind = fields.take(2), fields.take(4)
                coded |= {item} if kind.to_bytes(4) in _CODED_PICTURES else set()
        return coded

    def _ends_of_items(self) -> Iterator[tuple[int, int]]:
        """For each piece of each item, its id and where in the file it ends."""
        if b"iloc" not in self._meta:
            return
        fields = _Fields(self._meta[b"iloc"].read(self._stream))
        version = fields.version
        offset_bytes, length_bytes = divmod(fields.take(1), 16)
        base_bytes, index_bytes = divmod(fields.take(1), 16)
        id_bytes = 4 if version == 2 else 2
        for _ in range(fields.take(id_bytes)):
            item = fields.take(id_bytes)
            inside_another_box = fields.take(2) & 0x0F if version else 0
            in_another_file, base = fields.take(2), fields.take(base_bytes)
            for _ in range(fields.take(2)):
                fields.take(index_bytes if version else 0)
                end = base + fields.take(offset_bytes) + fields.take(length_bytes)
                if not inside_another_box and not in_another_file:
                    yield item, end

    def code_points(self) -> tuple[int | None, int | None]:
        """The primaries and the transfer of the primary item. A gain map has its own."""
        if not {b"iprp", b"pitm"} <= self._meta.keys():
            return None, None
        inner = {box.kind: box for box in boxes(self._stream, self._meta[b"iprp"])}
        primary = int.from_bytes(self._meta[b"pitm"].read(self._stream)[_VERSION_AND_FLAGS:])
        numbers = _properties_of(primary, _Fields(inner[b"ipma"].read(self._stream)))
        for number, box in enumerate(boxes(self._stream, inner[b"ipco"]), start=1):
            if number in numbers and box.kind == b"colr":
                contents = box.read(self._stream)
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
