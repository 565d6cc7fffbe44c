"""What a file holds beside its pixels, listed so that one file can be checked against another.

Nothing is interpreted. Whatever is not known to be mere bookkeeping counts as worth keeping.
"""

import hashlib
import io
import os
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from PIL import ExifTags, Image, ImageCms
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag
from PIL.JpegImagePlugin import JpegImageFile

from cbir_index.copies.spares.blocks import EXIF, PROFILE, READERS, XMP
from cbir_index.errors import ImageError
from cbir_index.media.decoders.base import Orientation, orientation_of
from cbir_index.media.decoders.plain import PillowMedia
from cbir_index.media.decoders.registry import open_media
from cbir_index.media.decoders.tiff import Tiff
from cbir_index.media.formats import is_raw
from cbir_index.media.source import PathLike, open_bytes

Fact: TypeAlias = tuple[str, bytes]  # a name for people, and a digest of the value

NO_CAMERA, REWRITTEN, FROM_CAMERA = range(3)

_DATE = "a date"
_DEFAULT_DPI = 0, 1, 72, 96
_EMPTY_EXIF = 20  # bytes: the headers, and a list of no tags
# What any program that saves a picture writes anew.
_BOOKKEEPING_NAMES = """ImageWidth ImageLength BitsPerSample Compression PhotometricInterpretation
    Orientation SamplesPerPixel XResolution YResolution ResolutionUnit PlanarConfiguration Software
    DateTime OffsetTime SubsecTime YCbCrPositioning YCbCrSubSampling ExifOffset GPSInfo ExifVersion
    ComponentsConfiguration CompressedBitsPerPixel FlashPixVersion ColorSpace ExifImageWidth
    ExifImageHeight ExifInteroperabilityOffset"""
_BOOKKEEPING = frozenset(Tag[name] for name in _BOOKKEEPING_NAMES.split())


class Coding(NamedTuple):
    """How the pixels are stored."""

    format: str = ""  # as Pillow names it; empty for RAW, video and whatever else it cannot open
    lossless: bool = False
    tables: dict[int, list[int]] | None = None  # a JPEG's quantization steps
    subsampling: int = -1
    turn: Orientation = Orientation()
    size: int = 0  # in bytes, without the metadata
    profile: bytes | None = None  # of its colors, unless they are sRGB


class Inventory(NamedTuple):
    coding: Coding = Coding()
    facts: frozenset[Fact] = frozenset()
    complete: bool = False  # whether the facts are all that it holds beside the pixels
    single: bool = False  # whether it is one still picture
    provenance: int = NO_CAMERA

    def has(self, name: str) -> bool:
        return any(each == name for each, _ in self.facts)

    def lacking_in(self, other: "Inventory") -> list[str]:
        """The names of the facts that only this one has."""
        # A file's date of change matters only while nothing else dates the picture.
        dated = other.has(_DATE) or other.has(Tag.DateTimeOriginal.name)
        names = {name for name, _ in self.facts - other.facts}
        return sorted(names - {_DATE} if dated else names)


def take_inventory(source: PathLike | bytes) -> Inventory:
    """A file that cannot be made sense of gets the empty inventory, which proves nothing."""
    path = "" if isinstance(source, bytes) else os.fspath(source)
    try:
        with open_bytes(source) as stream, open_media(stream, path) as media:
            if isinstance(media, Tiff):
                return Inventory(Coding("TIFF", lossless=True), single=media.count_frames() == 1)
            if not isinstance(media, PillowMedia):
                return Inventory(provenance=FROM_CAMERA if is_raw(path) else NO_CAMERA)
            # A JPEG's further pictures are previews and maps of the first.
            single = media.image.format == "JPEG" or media.count_frames() == 1
            stream.seek(0)
            data = stream.read() if media.image.format in READERS else b""
            return _inventory(media.image, data)._replace(single=single)
    except ImageError:
        return Inventory()


def _inventory(image: Image.Image, data: bytes) -> Inventory:
    """`data` is the whole file, where its blocks can be listed."""
    known = ((name, image.info.get(key, b"")) for name, key in ((EXIF, "exif"), (XMP, "xmp")))
    blocks = list(READERS[image.format or ""](data)) if data else [x for x in known if x[1]]
    exif_blocks = [block for block in blocks if block[0] == EXIF]
    tags, place = _read_exif(exif_blocks[0][1]) if exif_blocks else ({}, {})
    values: list[tuple[str, Any]] = [*_exif_values(tags, place)]
    values += exif_blocks[1:] if tags else [x for x in exif_blocks if len(x[1]) > _EMPTY_EXIF]
    profile = image.info.get("icc_profile")
    values += [
        block for block in blocks if block[0] != EXIF and (block[0] != PROFILE or not profile)
    ]
    if profile := None if not profile or _is_srgb(profile) else profile:
        values.append((PROFILE, profile))
    if (dpi := round(float(image.info.get("dpi", [0])[0]))) not in _DEFAULT_DPI:
        values.append(("a print size", dpi))
    if image.mode == "CMYK":
        values.append(("CMYK inks", data))
    coded = len(data) - sum(len(body) for _, body in blocks)
    return Inventory(
        _coding(image, data)._replace(profile=profile, size=coded),
        frozenset((name, _digest(value)) for name, value in values),
        complete=bool(data),
        provenance=_provenance(tags, image.size),
    )


def _read_exif(block: bytes) -> tuple[dict[int, Any], dict[int, Any]]:
    """The tags of the picture, and those of its place. A damaged block has none."""
    exif = Image.Exif()
    try:
        exif.load(block)
        return {**exif, **exif.get_ifd(IFD.Exif)}, exif.get_ifd(IFD.GPSInfo)
    except Exception:  # Pillow raises all kinds of errors here.
        return {}, {}


def _exif_values(tags: dict[int, Any], place: dict[int, Any]) -> Iterator[tuple[str, Any]]:
    for tag, value in tags.items():
        if tag not in _BOOKKEEPING:
            yield ExifTags.TAGS.get(tag, f"EXIF tag {tag}"), value
    yield from (("a place", each) for each in place.items())
    if Tag.DateTime in tags:
        yield _DATE, tags[Tag.DateTime]


def _coding(image: Image.Image, data: bytes) -> Coding:
    if isinstance(image, JpegImageFile):
        return Coding("JPEG", False, image.quantization, _subsampling(image), orientation_of(image))
    kind = image.format or ""
    lossy = kind in ("HEIF", "AVIF") or (kind == "WEBP" and b"VP8L" not in data)
    return Coding(kind, lossless=not lossy)


def _subsampling(image: JpegImageFile) -> int:
    """Pillow's number for it, by the ratio of luma to chroma: ffmpeg writes unusual factors."""
    luma, chroma = image.layer[0], image.layer[-1]
    return sum(luma[axis] > chroma[axis] for axis in (1, 2))


def _provenance(tags: dict[int, Any], size: tuple[int, int]) -> int:
    """An editor that keeps the camera's tags mostly leaves a new date, or a size that is stale."""
    taken = tags.get(Tag.DateTimeOriginal)
    if not taken and not tags.get(Tag.Make) and not tags.get(Tag.Model):
        return NO_CAMERA
    stated = {tags.get(Tag.ExifImageWidth), tags.get(Tag.ExifImageHeight)}
    redated = taken and tags.get(Tag.DateTime, taken) != taken
    return REWRITTEN if redated or stated not in ({None}, set(size)) else FROM_CAMERA


def _is_srgb(profile: bytes) -> bool:
    try:
        name = ImageCms.getProfileDescription(ImageCms.ImageCmsProfile(io.BytesIO(profile)))
    except (OSError, ImageCms.PyCMSError):
        return False
    return name.startswith("sRGB")


def _digest(value: Any) -> bytes:
    return hashlib.sha256(value if isinstance(value, bytes) else repr(value).encode()).digest()
