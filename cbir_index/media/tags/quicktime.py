"""The tags of QuickTime, MP4 and other video containers, as FFmpeg names them."""

import re
from collections.abc import Mapping

from cbir_index.media.tags import values as clean
from cbir_index.media.tags.values import Place, Tags

_VENDORS = re.compile(r"^com\.(apple\.quicktime|android)\.")
_ISO_6709 = re.compile(r"([-+])(\d+)(\.\d*)?([-+])(\d+)(\.\d*)?")


def quicktime_tags(tags: Mapping[str, str], duration: float | None) -> Tags:
    named = {
        _VENDORS.sub("", name.lower()): clean.text(value.encode(errors="surrogateescape"))
        for name, value in tags.items()
    }

    def first(*names: str) -> str | None:
        return next(filter(None, map(named.get, names)), None)

    words = first("keywords")
    return Tags(
        taken=clean.moment(first("creationdate", "date_recorded")),
        digitized=clean.moment(first("date")) if len(first("date") or "") > len("2021") else None,
        clock=clean.moment(first("creation_time")),
        camera=clean.camera(first("make", "manufacturer"), first("model")),
        lens=clean.lens(first("camera.lens_model")),
        place=_place(first("location.iso6709", "location") or ""),
        rating=clean.rating(first("rating.user")),
        keywords=clean.keyword_levels(re.split("[,;]", words)) if words else None,
        caption=clean.caption(first("description", "comment")),
        duration=duration,
        title=clean.caption(first("title", "displayname")),
    )


def _place(location: str) -> Place | None:
    if not (found := _ISO_6709.match(location)):
        return None
    return clean.place(_angle(2, *found.groups("")[:3]), _angle(3, *found.groups("")[3:]))


def _angle(width: int, sign: str, digits: str, fraction: str) -> float:
    """An ISO 6709 angle: `width` digits of degrees, and then perhaps minutes and seconds."""
    parts = [digits[:width], *re.findall("..", digits[width:])]
    parts[-1] += fraction
    return clean.degrees(map(float, parts), "S" if sign == "-" else "N")
