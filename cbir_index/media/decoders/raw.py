"""Camera RAW through LibRaw: its embedded preview, or a quick development."""

import io
from contextlib import closing, suppress
from functools import cached_property

import rawpy
from PIL import Image
from PIL.ExifTags import Base

from cbir_index.errors import ImageError
from cbir_index.media.boxes import boxes, embedded_xmp, find_box, find_extension, size_of
from cbir_index.media.decoders.base import (
    Frame,
    Media,
    Orientation,
    Readers,
    Size,
    WantedSize,
    exif_orientation,
    read_all,
)
from cbir_index.media.decoders.jpeg import Jpeg
from cbir_index.media.decoders.plain import block_readers, colors_of
from cbir_index.media.decoders.tiff import tiff_readers
from cbir_index.media.tags import values as clean
from cbir_index.media.tags.exif import Exif, read_directory, read_exif
from cbir_index.media.tags.values import Tags

_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)  # LibRaw's code, as EXIF's
# A preview this long is the camera's rendering, and serves any size. Shorter ones are thumbnails.
_FULL_PREVIEW = 640
_SAME_SHAPE = 0.03  # A sensor has a few more rows than its pictures.
_DEVELOPING_BYTES = 8  # a pixel, at half size
_CANON_METADATA = "85c0b687820f11e08111f4ce462b6a48"


class Raw(Media):
    @cached_property
    def _raw(self) -> rawpy.RawPy:
        raw = self.resources.enter_context(rawpy.RawPy())
        # By its path, LibRaw reads only the headers and the preview. The path must be UTF-8.
        with suppress(AttributeError, UnicodeError, rawpy.LibRawError):
            raw.open_file(self.stream.name)
            return raw
        self.stream.seek(0)
        try:
            raw.open_buffer(self.stream)
        except rawpy.LibRawError as error:
            raise ImageError("damaged, or camera RAW of a kind that LibRaw cannot read") from error
        return raw

    @cached_property
    def _preview(self) -> Jpeg | Image.Image | None:
        try:
            preview = self._raw.extract_thumb()
            if not isinstance(preview.data, bytes):
                return Image.fromarray(preview.data.squeeze())
            return self.resources.enter_context(closing(Jpeg(io.BytesIO(preview.data))))
        except (rawpy.LibRawNonFatalError, rawpy.LibRawIOError, NotImplementedError, SyntaxError):
            return None

    def frame(self, wanted: WantedSize, at: float | None = None) -> Frame:
        sizes = self._raw.sizes
        if not sizes.width or self._end_of_data() > size_of(self.stream):
            raise ImageError("damaged or cut short (the file ends before its sensor data does)")
        size = round(sizes.width * sizes.pixel_aspect), sizes.height
        turn = exif_orientation(_ORIENTATION_OF_FLIP[sizes.flip & 7])
        with suppress(OSError):  # The sensor data may be sound where the preview is not.
            if frame := self._previewed(size, turn, wanted):
                return frame
        return self._developed(size, turn)

    def _previewed(self, size: Size, turn: Orientation, wanted: WantedSize) -> Frame | None:
        if (preview := self._preview) is None:
            return None
        width, height = preview.image.size if isinstance(preview, Jpeg) else preview.size
        if turn.transposed and (width < height) != (size[0] < size[1]):  # It is stored upright.
            size, turn = turn.apply(size), Orientation()
        if abs(width * size[1] / (height * size[0]) - 1) > _SAME_SHAPE:  # The camera cropped it.
            scale = min(size[0] / width, size[1] / height)
            size = round(width * scale), round(height * scale)
        least = wanted.least_size(size, turn)
        if max(width, height) < min(max(least), _FULL_PREVIEW):
            return None
        if not isinstance(preview, Jpeg):
            return Frame(preview, size, turn)
        extent = preview.load_at_least(least)
        return Frame(preview.image, size, turn, colors_of(preview.image), extent)

    def _developed(self, size: Size, turn: Orientation) -> Frame:
        """Develop the sensor data at half size, which needs no demosaicing."""
        if isinstance(self._preview, Jpeg):
            self._preview.close()  # Two reservations at once could wait for each other.
        self.make_room(size, _DEVELOPING_BYTES)
        try:
            pixels = self._raw.postprocess(
                half_size=True, use_camera_wb=True, user_flip=0, gamma=(2.4, 12.92)
            )
        except rawpy.LibRawError as error:
            raise ImageError("damaged, or camera RAW that LibRaw cannot develop") from error
        return Frame(Image.fromarray(pixels.squeeze()), size, turn)

    @cached_property
    def _exif(self) -> Exif:
        """The EXIF of a file that is TIFF inside, as most are, or of Canon's CR3; else empty."""
        self.stream.seek(0)
        if self.stream.read(8)[4:] != b"ftyp":
            return read_exif(self.stream)
        movie = find_box(self.stream, b"moov")
        canon = movie and find_extension(self.stream, _CANON_METADATA, movie)
        found = {box.kind: box for box in boxes(self.stream, canon)} if canon else {}
        blocks = (
            found[k].read(self.stream) if k in found else b"" for k in (b"CMT1", b"CMT2", b"CMT4")
        )
        return Exif(*(read_directory(io.BytesIO(block)) for block in blocks))

    def _end_of_data(self) -> int:
        """Where the file says that its last strip or tile ends. The preview comes before that."""
        main = self._exif.main
        inner = main.get(Base.SubIFDs, ())
        offsets = inner if isinstance(inner, tuple) else (inner,)
        return max(
            (
                tags[starts][-1] + tags[lengths][-1]
                for tags in (main, *(read_directory(self.stream, each) for each in offsets))
                for starts, lengths in (
                    (Base.StripOffsets, Base.StripByteCounts),
                    (Base.TileOffsets, Base.TileByteCounts),
                )
                if Base.DNGVersion in main and starts in tags and lengths in tags
            ),
            default=0,
        )

    def readers(self) -> Readers:
        if self._exif.main:
            return block_readers(None, embedded_xmp(self.stream)) | tiff_readers(self._exif)
        # Fujifilm keeps its EXIF in the preview.
        return self._preview.readers() if isinstance(self._preview, Jpeg) else {}

    def tags(self) -> dict[str, Tags]:
        """The tags, with LibRaw's own time only as a last resort: it costs unpacking the sensor."""
        said = super().tags()
        dated = any(each.taken or each.digitized for each in said.values())
        if dated or Base.DNGVersion in self._exif.main:  # For a DNG it is that of the last change.
            return said
        return said | read_all({"maker": self._makers_tags})

    def _makers_tags(self) -> Tags:
        time = self._raw.other.timestamp
        return Tags(
            digitized=time if time.year > 1970 else None, lens=clean.lens(self._raw.lens.model)
        )
