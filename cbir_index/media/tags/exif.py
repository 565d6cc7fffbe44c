"""EXIF, through Pillow's reader of TIFF directories."""

import io
import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import numpy as np
from PIL.ExifTags import GPS, IFD, Base, Interop
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from cbir_index.media.tags import values as clean
from cbir_index.media.tags.values import Place, Tags

Directory: TypeAlias = Mapping[int, Any]

_PREFIXES = re.compile(rb"\A(Exif\0\0)+")
_SRGB = 1
_BIG_TIFF = (b"II+\0", b"MM\0+")
_BROKEN = (SyntaxError, ValueError, TypeError, KeyError, OverflowError, OSError, struct.error)


class Exif(NamedTuple):
    main: Directory
    photo: Directory
    gps: Directory


def read_directory(stream: BinaryIO, offset: int | None = None, group: int = 0) -> Directory:
    """A directory of a TIFF structure, by default its first. A broken one is empty."""
    stream.seek(0)
    head = stream.read(16)
    if not head.startswith(_BIG_TIFF):  # Olympus and Panasonic RAW have their own magic number.
        head = {b"II": b"II*\0", b"MM": b"MM\0*"}.get(head[:2], b"") + head[4:8]
    try:
        directory = ImageFileDirectory_v2(head, group=group or None)
        stream.seek(directory.next if offset is None else offset)
        directory.load(stream)
    except _BROKEN:
        return {}
    return directory


def read_exif(source: BinaryIO | bytes, main: Directory | None = None) -> Exif:
    """Read a TIFF file's directories, or an embedded block's. `main` may be read already."""
    stream = io.BytesIO(_PREFIXES.sub(b"", source)) if isinstance(source, bytes) else source
    main = read_directory(stream) if main is None else main
    photo, gps = (
        read_directory(stream, main[group], group) if group in main else {}
        for group in (IFD.Exif, IFD.GPSInfo)
    )
    return Exif(main, photo, gps)


def is_adobe_rgb(block: bytes) -> bool:
    """Whether the interoperability index is R03, unless an editor has since made it sRGB."""
    stream = io.BytesIO(_PREFIXES.sub(b"", block))
    photo = read_exif(stream).photo
    if IFD.Interop not in photo or photo.get(Base.ColorSpace) == _SRGB:
        return False
    index = read_directory(stream, photo[IFD.Interop], IFD.Interop).get(Interop.InteropIndex)
    return clean.text(index) == "R03"


def exif_tags(exif: Exif) -> Tags:
    """What EXIF says, but for `DateTime`, which is when the file was last changed."""
    main, photo, gps = exif
    camera = clean.camera(main.get(Base.Make), main.get(Base.Model))
    # DJI's drones keep their firmware's notes in the tags of Windows.
    words = None if (camera or "").startswith("DJI") else _windows_text(main.get(Base.XPKeywords))
    return Tags(
        taken=_time(exif, Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal),
        digitized=_time(
            exif, Base.DateTimeDigitized, Base.SubsecTimeDigitized, Base.OffsetTimeDigitized
        ),
        clock=_gps_time(gps),
        camera=camera,
        lens=clean.lens(photo.get(Base.LensModel)),
        place=_place(gps),
        rating=clean.rating(np.ravel(main[Base.Rating])[0]) if Base.Rating in main else None,
        keywords=clean.keyword_levels(words.split(";")) if words else None,
        caption=clean.caption(main.get(Base.ImageDescription)),
        title=clean.caption(_windows_text(main.get(Base.XPTitle))),
        screenshot=clean.screenshot(_user_comment(photo.get(Base.UserComment))),
    )


def _time(exif: Exif, tag: int, fraction_tag: int, offset_tag: int) -> datetime | None:
    if not (whole := clean.text(exif.photo.get(tag) or exif.main.get(tag))):
        return None
    fraction, offset = (
        clean.text(exif.photo.get(each)) or "" for each in (fraction_tag, offset_tag)
    )
    exact = f"{whole}.{fraction if fraction.isdigit() else 0}{offset}"
    return clean.moment(exact) or clean.moment(whole)


def _gps_time(gps: Directory) -> datetime | None:
    if day := clean.text(gps.get(GPS.GPSDateStamp)):
        with suppress(*_BROKEN, ZeroDivisionError):
            hour, minute, second = (int(float(each)) for each in gps[GPS.GPSTimeStamp])
            return clean.moment(f"{day} {hour:02}:{minute:02}:{second:02}Z")
    return clean.moment(day)


def _place(gps: Directory) -> Place | None:
    try:
        return clean.place(
            _angle(gps[GPS.GPSLatitude], gps.get(GPS.GPSLatitudeRef)),
            _angle(gps[GPS.GPSLongitude], gps.get(GPS.GPSLongitudeRef)),
        )
    except _BROKEN:
        return None


def _angle(value: Any, hemisphere: object) -> float:
    whole, *rest = map(float, value if isinstance(value, tuple) else [value])
    # Some receivers write 0/0 for seconds that the minutes already hold.
    return clean.degrees(
        [whole, *(each if each > 0 else 0 for each in rest)], clean.text(hemisphere)
    )


def _user_comment(value: object) -> object:
    """The comment without the eight bytes that name its encoding."""
    value = value[0] if isinstance(value, tuple) and value else value
    return value.removeprefix(b"ASCII\0\0\0") if isinstance(value, bytes) else value


def _windows_text(value: object) -> str | None:
    value = value[0] if isinstance(value, tuple) and value else value
    return clean.text(value.decode("utf-16-le", "ignore")) if isinstance(value, bytes) else None
