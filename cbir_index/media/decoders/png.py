"""PNG, with its gamma, and with text chunks of any size wherever they lie."""

import io
import zlib
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial

from PIL import ImageFile
from PIL.PngImagePlugin import PngImageFile

from cbir_index.media.decoders.base import Colors, Frame, Readers, WantedSize, orientation_of
from cbir_index.media.decoders.deep import with_unused_bits_dropped
from cbir_index.media.decoders.plain import PillowMedia, block_readers
from cbir_index.media.segments import png_chunks
from cbir_index.media.tags.values import Tags, moment

_TEXTS = (b"tEXt", b"zTXt", b"iTXt", b"iCCP")
_SAFE_BYTES = 1000  # Deflate cannot grow these to the megabyte at which Pillow refuses the file.
_MOST_TEXT_BYTES = 64_000_000  # for all chunks together
_SRGB_GAMMA, _SAME_GAMMA = 1 / 2.2, 0.02
_SANE_GAMMAS = (0.1, 10)


class Png(PillowMedia):
    def open(self) -> ImageFile.ImageFile:
        self._chunks: dict[bytes, bytes] = {}  # Text goes by its keyword, and the rest by type.
        if not (left_out := self._read_chunks()):
            self.stream.seek(0)
            return PngImageFile(self.stream)
        kept = io.BytesIO()
        self.stream.seek(0)
        for span in left_out:
            kept.write(self.stream.read(span.start - self.stream.tell()))
            self.stream.seek(span.stop)
        kept.write(self.stream.read())
        kept.seek(0)
        return PngImageFile(kept)

    def _read_chunks(self) -> list[range]:
        """Keep the chunks of metadata, and return the spans of those that Pillow might refuse."""
        room, left_out = _MOST_TEXT_BYTES, []
        for kind, length, span in png_chunks(self.stream):
            if kind in (b"IHDR", b"eXIf", b"cICP") and length < room:
                self._chunks[kind] = self.stream.read(length)
            elif kind in _TEXTS:
                with suppress(ValueError, IndexError, zlib.error):
                    keyword, value = _text(kind, self.stream.read(min(length, room)), room)
                    self._chunks[keyword], room = value, max(1, room - len(value))
                left_out += [span] if length > _SAFE_BYTES else []
        return left_out

    def frame(self, wanted: WantedSize, at: float | None = None) -> Frame:
        self.load()
        info = self.image.info
        info.update({name: block for name in ("exif", "xmp") if (block := self._block(name))})
        sixteen_bits = self._chunks[b"IHDR"][8] == 16
        image = with_unused_bits_dropped(self, self.image) if sixteen_bits else self.image
        return Frame(image, image.size, orientation_of(self.image), self._colors())

    def _colors(self) -> Colors:
        """The color space by the standard's precedence: code points, a profile, sRGB, gamma."""
        profile, info = self._chunks.get(b"iCCP"), self.image.info
        if len(points := self._chunks.get(b"cICP", b"")) == 4:
            return Colors(profile, points[0], points[1])
        gamma = _SRGB_GAMMA if profile or "srgb" in info else info.get("gamma", _SRGB_GAMMA)
        other = abs(gamma - _SRGB_GAMMA) > _SAME_GAMMA and _SANE_GAMMAS[0] < gamma < _SANE_GAMMAS[1]
        return Colors(profile, gamma=gamma if other else None)

    def _block(self, name: str) -> bytes | None:
        """EXIF or XMP, in its own chunk or in ImageMagick's hexadecimal one."""
        if block := self._chunks.get(b"eXIf" if name == "exif" else b"XML:com.adobe.xmp"):
            return block
        with suppress(KeyError, IndexError, ValueError):
            digits = self._chunks[b"Raw profile type " + name.encode()].split(None, 2)[2]
            return bytes.fromhex(digits.decode())
        return None

    def readers(self) -> Readers:
        readers = block_readers(self._block("exif"), self._block("xmp"))
        if created := self._chunks.get(b"Creation Time"):
            readers["png"] = partial(_creation_tags, created)
        return readers


def _text(kind: bytes, contents: bytes, room: int) -> tuple[bytes, bytes]:
    keyword, value = contents.split(b"\0", 1)
    if kind == b"iTXt":
        deflated, value = bool(value[0]), value[2:].split(b"\0", 2)[2]
    else:
        deflated, value = kind != b"tEXt", value if kind == b"tEXt" else value[1:]
    value = zlib.decompressobj().decompress(value, room) if deflated else value
    return kind if kind == b"iCCP" else keyword, value


def _creation_tags(created: bytes) -> Tags:
    return Tags(digitized=moment(created) or parsedate_to_datetime(created.decode()))
