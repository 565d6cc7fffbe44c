"""What every decoder is asked, and what it answers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from PIL import ExifTags, Image

from cbir_index.arrays import Array
from cbir_index.errors import ImageError
from cbir_index.limits import MAX_DECODED_PIXELS, MAX_PIXELS
from cbir_index.media.budget import DECODING
from cbir_index.media.tags.values import Tags

Size: TypeAlias = tuple[int, int]  # width and height
Readers: TypeAlias = dict[str, Callable[[], Tags]]  # by source of metadata, such as "exif"

HDR_TRANSFERS = (16, 18)  # PQ and HLG


class Orientation(NamedTuple):
    """What makes a stored picture upright: whether it is transposed, and then flipped."""

    transposed: bool = False
    across: bool = False
    down: bool = False

    def apply(self, size: Size) -> Size:
        return (size[1], size[0]) if self.transposed else size


_EXIF_ORIENTATIONS = {
    2: Orientation(across=True),
    3: Orientation(across=True, down=True),
    4: Orientation(down=True),
    5: Orientation(transposed=True),
    6: Orientation(transposed=True, across=True),
    7: Orientation(transposed=True, across=True, down=True),
    8: Orientation(transposed=True, down=True),
}


class Colors(NamedTuple):
    """What the values of pixels mean. Where nothing is stated, they are sRGB."""

    profile: bytes | None = None  # ICC
    primaries: int | None = None  # This and `transfer` are code points of ITU-T H.273.
    transfer: int | None = None
    gamma: float | None = None  # the power to which light was raised


ADOBE_PRIMARIES = -1  # H.273 has no code point for them.
ADOBE_RGB = Colors(primaries=ADOBE_PRIMARIES, gamma=256 / 563)


class WantedSize(NamedTuple):
    """How much of a picture's detail the caller will keep."""

    scale: Callable[[Size], Fraction]  # for the full, upright size
    previews: bool = False  # whether a smaller copy that the file embeds will do

    def least_size(self, stored: Size, turn: Orientation) -> Size:
        scale = self.scale(turn.apply(stored))
        return math.ceil(stored[0] * scale), math.ceil(stored[1] * scale)


@dataclass(frozen=True)
class Frame:
    """Decoded pixels, as the file stores them, and perhaps smaller than its full `size`."""

    image: Image.Image
    size: Size
    turn: Orientation = Orientation()  # noqa: RUF009
    colors: Colors = Colors()  # noqa: RUF009
    extent: tuple[float, float] | None = None  # the part of `image` that is picture, if not all
    at: float | None = None  # seconds into a video


class Media(ABC):
    """An open file. Its frames last until it is closed."""

    is_video = False

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self.resources = ExitStack()
        self._memory = ExitStack()

    @abstractmethod
    def frame(self, wanted: WantedSize, at: float | None = None) -> Frame:
        """The picture, or that of a video `at` so many seconds."""

    def frames(self, wanted: WantedSize) -> list[Frame]:
        """The frames to index."""
        return [self.frame(wanted)]

    def thumbnails(self, side: int, rate: int) -> Array:
        """All of a video as grey squares, turned as stored, `rate` of them a second."""
        raise ImageError("it is no video")

    @abstractmethod
    def readers(self) -> Readers:
        """For each source of metadata that the file has, the function that reads it."""

    def tags(self) -> dict[str, Tags]:
        return read_all(self.readers())

    def count_frames(self) -> int:
        return 1

    def make_room(self, size: Size, bytes_per_pixel: float, extra_bytes: int = 0) -> None:
        """Refuse a picture that is too large, or wait until memory for it is free."""
        check_size(size, MAX_DECODED_PIXELS)
        self._memory.close()
        needed = int(bytes_per_pixel * math.prod(size)) + extra_bytes
        self._memory.enter_context(DECODING.reserve(needed))

    def close(self) -> None:
        with self._memory:  # The pixels must go before the reservation does.
            self.resources.close()


def read_all(readers: Readers) -> dict[str, Tags]:
    """What each source says. A broken one is left out, and never costs the picture."""
    said = {}
    for source, read in readers.items():
        with suppress(Exception):
            said[source] = read()
    return said


def check_size(size: Size, limit: int = MAX_PIXELS) -> None:
    if not math.prod(size):
        raise ImageError("the image has no pixels")
    if math.prod(size) > limit:
        raise too_many_pixels(limit)


def too_many_pixels(limit: int) -> ImageError:
    return ImageError(f"more pixels than the limit of {limit / 10**6:.3g} megapixels")


def exif_orientation(orientation: Any) -> Orientation:
    return _EXIF_ORIENTATIONS.get(orientation, Orientation())


def orientation_of(image: Image.Image) -> Orientation:
    """The orientation in the image's EXIF or XMP. Broken metadata counts as none."""
    try:
        return exif_orientation(image.getexif().get(ExifTags.Base.Orientation))
    except Exception:
        return Orientation()
