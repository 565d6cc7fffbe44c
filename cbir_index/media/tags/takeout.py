"""The JSON file that Google Takeout puts beside each photo."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from cbir_index.media.tags import values as clean
from cbir_index.media.tags.values import Place, Tags

_OWN_KEYS = {"photoTakenTime", "geoData", "geoDataExif"}


def takeout_tags(document: bytes) -> Tags:
    """What Takeout's JSON says; nothing for other JSON, and `ValueError` for what is none."""
    found = json.loads(document)
    if not isinstance(found, dict) or not _OWN_KEYS & found.keys():
        return Tags()
    taken, uploaded = _time(found.get("photoTakenTime")), _time(found.get("creationTime"))
    tags = found.get("tags")
    return Tags(
        taken=None if taken == uploaded else taken,  # Google's guess for a photo without a date
        clock=taken,
        place=_place(found.get("geoData")) or _place(found.get("geoDataExif")),
        keywords=clean.keywords(tags) or None if isinstance(tags, list) else None,
        caption=clean.caption(found.get("description")),
        people=_names(found.get("people")) or None,
    )


def _names(people: Any) -> tuple[str, ...]:
    with suppress(TypeError, AttributeError):
        return clean.keywords(each.get("name") for each in people)
    return ()


def _time(value: Any) -> datetime | None:
    with suppress(TypeError, KeyError, ValueError, OverflowError):
        if seconds := int(value["timestamp"]):
            return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    return None


def _place(value: Any) -> Place | None:
    with suppress(TypeError, KeyError, ValueError, OverflowError):
        return clean.place(float(value["latitude"]), float(value["longitude"]))
    return None
