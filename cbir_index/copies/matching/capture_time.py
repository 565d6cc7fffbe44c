"""What the camera's clock says of two pictures that look the same."""

from datetime import datetime, timedelta
from typing import NamedTuple

from cbir_index.copies.spares.inventory import take_inventory
from cbir_index.media.metadata import read_metadata
from cbir_index.media.source import PathLike

_ONE_SESSION = timedelta(days=1)  # Any further apart, a wrong clock was put right.
_ZONE_STEP = timedelta(minutes=15)
_ROUNDING = timedelta(milliseconds=10)  # Some programs keep only hundredths.


class CaptureTime(NamedTuple):
    time: datetime
    utc_offset: timedelta | None = None
    has_fraction: bool = False


def read_clock(source: PathLike | bytes) -> CaptureTime | None:
    """The time of capture, without sidecars, since verdicts are kept by content."""
    said = read_metadata(source, sidecars=())
    if said.taken_at is None:
        return None
    has_fraction = bool(said.taken_at.microsecond) or take_inventory(source).has(
        "SubsecTimeOriginal"
    )
    return CaptureTime(said.taken_at, said.utc_offset, has_fraction)


def are_two_moments(one: CaptureTime, other: CaptureTime) -> bool:
    precise = one.has_fraction and other.has_fraction
    first, second = (x.time if precise else x.time.replace(microsecond=0) for x in (one, other))
    gaps = [first - second]
    if one.utc_offset is not None and other.utc_offset is not None:
        gaps.append(gaps[0] - one.utc_offset + other.utc_offset)
    elif one.utc_offset != other.utc_offset:  # The other's zone could be any.
        gaps.append(gaps[0] - round(gaps[0] / _ZONE_STEP) * _ZONE_STEP)
    return min(map(abs, gaps)) >= _ROUNDING and abs(gaps[0]) <= _ONE_SESSION
