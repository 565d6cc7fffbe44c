"""IPTC's older binary records, as Pillow reads them from JPEG and TIFF."""

from datetime import datetime

from PIL import ImageFile, IptcImagePlugin

from cbir_index.media.tags import values as clean
from cbir_index.media.tags.values import Tags

_TITLE, _KEYWORDS, _HEADLINE, _CAPTION = (2, 5), (2, 25), (2, 105), (2, 120)
_CITY, _REGION, _COUNTRY, _COUNTRY_CODE = (2, 90), (2, 95), (2, 101), (2, 100)
_CREATED, _DIGITIZED = ((2, 55), (2, 60)), ((2, 62), (2, 63))  # each a date and a time


def iptc_tags(image: ImageFile.ImageFile) -> Tags:
    records = {
        tag: value if isinstance(value, list) else [value]
        for tag, value in (IptcImagePlugin.getiptcinfo(image) or {}).items()
    }

    def first(tag: tuple[int, int]) -> str:
        return clean.text(records.get(tag, [b""])[0]) or ""

    def time(tags: tuple[tuple[int, int], ...]) -> datetime | None:
        day, hour = map(first, tags)
        return clean.moment(f"{day}T{hour}") if day else None

    return Tags(
        taken=time(_CREATED),
        digitized=time(_DIGITIZED),
        keywords=clean.keyword_levels(records.get(_KEYWORDS, ())) or None,
        caption=clean.caption(first(_CAPTION)),
        title=clean.caption(first(_TITLE) or first(_HEADLINE)),
        city=first(_CITY) or None,
        region=first(_REGION) or None,
        country=first(_COUNTRY) or first(_COUNTRY_CODE) or None,
    )
