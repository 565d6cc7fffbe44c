"""When, where and with what a picture was taken, from all the sources that speak of it."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from cbir_index.errors import ImageError
from cbir_index.media.decoders.registry import open_media
from cbir_index.media.formats import kind_by_name
from cbir_index.media.sidecars import sidecars_of
from cbir_index.media.source import PathLike, open_bytes
from cbir_index.media.tags.takeout import takeout_tags
from cbir_index.media.tags.values import Tags
from cbir_index.media.tags.xmp import xmp_tags

# The order of precedence, field by field. Cameras write EXIF, and photo managers write XMP.
_RECORDED = ("sidecar", "exif", "xmp", "iptc", "quicktime", "avchd", "png", "maker", "takeout")
_CAMERA = ("exif", "quicktime", "avchd", "maker")
_PLACED = ("sidecar", "takeout", "exif", "xmp", "quicktime")
_WRITTEN = ("sidecar", "takeout", "xmp", "iptc", "quicktime", "exif")  # what people write
_SIDECAR_READERS: dict[str, tuple[str, Callable[[bytes], Tags]]] = {
    ".xmp": ("sidecar", xmp_tags),
    ".json": ("takeout", takeout_tags),
}
_LARGEST_SIDECAR = 50_000_000
_ANY_TIME_ZONE, _ZONE_STEP = timedelta(hours=15), timedelta(minutes=15)
_ROUNDING = timedelta(seconds=2)


@dataclass(frozen=True)
class Metadata:
    """What is known of a picture, from all its sources.

    `taken_at` is the local time, and `utc_offset` its zone: zero for a time known only in UTC.
    """

    taken_at: datetime | None = None
    utc_offset: timedelta | None = None
    camera: str | None = None
    lens: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    rating: int | None = None
    keywords: tuple[str, ...] = ()
    caption: str | None = None
    duration: float | None = None  # seconds; None for a still
    title: str | None = None
    people: tuple[str, ...] = ()
    city: str | None = None  # These three as tagged; a collection also looks the position up.
    region: str | None = None
    country: str | None = None
    screenshot: bool = False  # only where the file says so
    in_utc: bool = False  # whether the local time is unknown, so that `taken_at` is in UTC
    problems: tuple[str, ...] = ()  # a line for each sidecar that could not be read
    complete: bool = True  # False if one of them may be read another time


_NOTHING = Metadata()


def read_metadata(source: PathLike | bytes, sidecars: Sequence[str] | None = None) -> Metadata:
    """Read it without decoding, from a file and its `sidecars`, by default those beside it."""
    path = "" if isinstance(source, bytes) else os.path.expanduser(source)
    with open_bytes(source) as stream, open_media(stream, path) as media:
        embedded = media.tags()
    if sidecars is None:
        sidecars = sidecars_of(path) if path else ()
    return combine(embedded, sidecars, path)


def combine(embedded: Mapping[str, Tags], sidecars: Sequence[str] = (), name: str = "") -> Metadata:
    """What the file `name` says of itself, by source, with what its sidecars say."""
    if not embedded and not sidecars:
        return _NOTHING
    said, problems, complete = dict(embedded), [], True
    for path in sidecars:
        source, parse = _SIDECAR_READERS.get(os.path.splitext(path)[1].lower(), (None, None))
        if source and parse and source not in said:
            try:
                if _speaks_of(name, path, tags := parse(_sidecar_bytes(path))):
                    said[source] = tags
            except ImageError as error:
                problems.append(f"cannot read the sidecar {path}: {error.reason}")
                complete &= not error.passing
            except (ValueError, RecursionError) as error:
                problems.append(f"the sidecar {path} is damaged ({error}), and was ignored")

    def first(field: str, order: Sequence[str]) -> Any:
        values = (getattr(said[source], field) for source in order if source in said)
        return next((value for value in values if value is not None), None)

    by_camera = first("taken", _CAMERA) or first("digitized", _CAMERA)
    stated = first("taken", _RECORDED) or first("digitized", _RECORDED) or first("clock", _RECORDED)
    taken = _corrected_in_google_photos(said, first("taken", _RECORDED)) or (
        stated and _in_local_time(stated, by_camera)
    )
    latitude, longitude = first("place", _PLACED) or (None, None)
    return Metadata(
        taken_at=taken and taken.replace(tzinfo=None),
        utc_offset=taken.utcoffset() if taken else None,
        in_utc=bool(taken) and taken is not by_camera and taken.utcoffset() == timedelta(0),
        camera=first("camera", _RECORDED),
        lens=first("lens", _RECORDED),
        latitude=latitude,
        longitude=longitude,
        rating=first("rating", _WRITTEN),
        keywords=first("keywords", _WRITTEN) or (),
        caption=first("caption", _WRITTEN),
        duration=first("duration", _RECORDED),
        title=first("title", _WRITTEN),
        people=first("people", _WRITTEN) or (),
        city=first("city", _WRITTEN),
        region=first("region", _WRITTEN),
        country=first("country", _WRITTEN),
        screenshot=bool(first("screenshot", _RECORDED)),
        problems=tuple(problems),
        complete=complete,
    )


def _speaks_of(name: str, sidecar: str, tags: Tags) -> bool:
    """False for a shared `NAME.xmp` that names a file of another kind, such as a JPEG's RAW."""
    owner = kind_by_name(tags.sidecar_for or "")
    is_shared = not kind_by_name(os.path.splitext(sidecar)[0])
    return not (owner and is_shared and kind_by_name(name) not in (owner, None))


def _in_local_time(time: datetime, by_camera: datetime | None) -> datetime:
    """A time in UTC as the camera's clock had it, if that tells the zone."""
    if time.utcoffset() != timedelta(0) or not by_camera:
        return time
    apart = abs(time.replace(tzinfo=None) - by_camera.replace(tzinfo=None))
    if apart < _ROUNDING:  # Some programs put a Z after the local time.
        return by_camera
    if by_camera.tzinfo:
        return time.astimezone(by_camera.tzinfo)
    by_a_zone = min(apart % _ZONE_STEP, -apart % _ZONE_STEP) < _ROUNDING
    return by_camera if by_a_zone and apart < _ANY_TIME_ZONE else time


def _sidecar_bytes(path: str) -> bytes:
    with open_bytes(path) as stream:
        return stream.read(_LARGEST_SIDECAR)


def _corrected_in_google_photos(
    said: Mapping[str, Tags], recorded: datetime | None
) -> datetime | None:
    """Takeout's time, if it differs from the recorded one by more than a time zone could."""
    google, sidecar = (said.get(source, Tags()).taken for source in ("takeout", "sidecar"))
    if not google or not recorded or sidecar:
        return None
    apart = abs(google.replace(tzinfo=None) - recorded.replace(tzinfo=None))
    return google if apart > _ANY_TIME_ZONE else None
