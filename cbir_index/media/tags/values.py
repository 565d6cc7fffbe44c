"""What one source says about a picture, and the cleaning of values that all sources share."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import NamedTuple, TypeAlias

Place: TypeAlias = tuple[float, float]  # latitude and longitude, in degrees

_MOMENT = re.compile(
    r"\s*(\d{4})(?:[-:/.]?(\d\d)(?:[-:/.]?(\d\d)"
    r"(?:[T ]+(\d\d?):?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?)?)?"
    r"\s*(?:(Z|UTC)|([-+])(\d\d)(?::?(\d\d))?)?"
)
_FIRST_PHOTOGRAPH = 1826
_UNSET_CLOCKS = (datetime(1904, 1, 1), datetime(1970, 1, 1))  # zero in QuickTime and in Unix
# What cameras write where the owner wrote nothing.
_NO_CAPTION = re.compile(
    r".*DIGITAL (STILL )?CAMERA|SONY DSC|SAMSUNG( CSC)?|DCIM[\\/].*|default|Exif_JPEG_\w+|<.*>",
    re.IGNORECASE,
)
_SCREENSHOT = re.compile(r"(gnome-)?screenshot", re.IGNORECASE)


class Tags(NamedTuple):
    """What one source says; None where it is silent. A time has a zone only if it gave one."""

    taken: datetime | None = None
    digitized: datetime | None = None  # when the file was first made
    clock: datetime | None = None  # by the GPS receiver or the video container, in UTC
    camera: str | None = None
    lens: str | None = None
    place: Place | None = None
    rating: int | None = None
    keywords: tuple[str, ...] | None = None
    caption: str | None = None
    duration: float | None = None
    title: str | None = None
    people: tuple[str, ...] | None = None
    city: str | None = None
    region: str | None = None
    country: str | None = None
    screenshot: bool | None = None
    sidecar_for: str | None = None  # the name of the file that it describes, or its suffix


def text(value: object) -> str | None:
    """Text as it was meant. Pillow reads EXIF as Latin-1, but most programs write UTF-8."""
    if isinstance(value, tuple) and len(value) == 1:  # as it gives tags that it has no table for
        value = value[0]
    if isinstance(value, bytes):
        try:
            words = value.decode()
        except UnicodeError:
            words = value.decode("cp1252", "replace")
    elif isinstance(value, str):
        words = value
        with suppress(UnicodeError):
            words = value.encode("latin-1").decode()
    else:
        return None
    return words.partition("\0")[0].encode(errors="replace").decode().strip() or None


def moment(value: object) -> datetime | None:
    """A time as EXIF, XMP, IPTC or QuickTime write it. A bare year or month is its first day."""
    if not (found := _MOMENT.match(text(value) or "")):
        return None
    year, month, day, hour, minute, second = (int(each or 0) for each in found.groups()[:6])
    fraction, utc, sign, zone_hours, zone_minutes = found.groups()[6:]
    try:
        microsecond = int((fraction or "").ljust(6, "0")[:6])
        local = datetime(year, month or 1, day or 1, hour, minute, second, microsecond)
        offset = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
        zone = timezone(-offset if sign == "-" else offset) if utc or sign else None
    except ValueError:
        return None
    if year < _FIRST_PHOTOGRAPH or local in _UNSET_CLOCKS:
        return None
    return local.replace(tzinfo=zone)


def camera(make: object, model: object) -> str | None:
    """The maker's name once, then the model: "Apple iPhone 7", "NIKON D70"."""
    make, model = text(make), text(model)
    if not make or not model:
        return model or make
    brand = re.split(r"[ ,]+", make)
    if any(word.lower() in model.lower().split() for word in brand[:2]):
        return model
    return model if model.lower().startswith(brand[0].lower()) else f"{brand[0]} {model}"


def lens(value: object) -> str | None:
    name = text(value)
    return name if name and name.strip("-0. mf/") else None  # "----" or "0.0 mm f/0.0": manual


def place(latitude: float, longitude: float) -> Place | None:
    """The place, unless it is out of range, or the two zeros of a receiver without a fix."""
    valid = abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude)
    return (round(latitude, 7), round(longitude, 7)) if valid else None


def degrees(parts: Iterable[float], hemisphere: str | None) -> float:
    """Degrees, minutes and seconds as one signed number."""
    angle = sum(float(part) / 60**power for power, part in enumerate(parts))
    return -abs(angle) if (hemisphere or "").upper().startswith(("S", "W")) else angle


def rating(value: object) -> int | None:
    """Stars from 0 to 5, or -1 for a rejected picture."""
    try:
        stars = round(float(str(value)))
    except (ValueError, OverflowError):
        return None
    return stars if -1 <= stars <= 5 else None


def keywords(values: Iterable[object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(text, values))))


def keyword_levels(values: Iterable[object], separator: str = "|") -> tuple[str, ...]:
    """Each level of keywords such as "Places|Italy|Liguria"."""
    return keywords(level for each in keywords(values) for level in each.split(separator))


def screenshot(*comments: object) -> bool | None:
    """Whether a comment is the one by which iOS, macOS or GNOME marks a screenshot."""
    return any(_SCREENSHOT.fullmatch(text(each) or "") for each in comments) or None


def caption(value: object) -> str | None:
    words = text(value)
    return None if not words or _NO_CAPTION.fullmatch(words) else words
