"""Two files of one shot: a RAW beside its JPEG, or a Live Photo's clip beside its still."""

import os
from datetime import datetime, timedelta
from typing import NamedTuple

from cbir_index.media.formats import is_raw, suffix_of
from cbir_index.text import composed

_CAMERA_STILLS = (".heic", ".heif", ".hif", ".jpg", ".jpeg")
_MOTION_CLIPS = (".mp", ".mv")  # Takeout writes a Pixel's as `NAME.MP` beside `NAME.MP.jpg`.
_LIVE_CLIPS = (".mov", ".mp4", *_MOTION_CLIPS)
_LONGEST_CLIP = 6.5  # seconds: Apple's last three, or twice that where two shots overlap
_SAME_MOMENT = timedelta(seconds=10)
_ZONE_STEP, _ANY_ZONE = timedelta(minutes=15), timedelta(hours=15)


class Shot(NamedTuple):
    path: str
    taken_at: datetime | None
    duration: float | None


def shot_name(path: str) -> str:
    """What the files of one shot have in common: their folder, and their name less its suffix."""
    stem = composed(os.path.splitext(path)[0]).lower()
    return os.path.splitext(stem)[0] if stem.endswith(_MOTION_CLIPS) else stem


def may_accompany(path: str) -> bool:
    return is_raw(path) or suffix_of(path) in _LIVE_CLIPS


def still_paths(companion: str) -> list[str]:
    """The paths at which a RAW's or a clip's still could be."""
    stems = [os.path.splitext(companion)[0]] + [companion] * (suffix_of(companion) in _MOTION_CLIPS)
    suffixes = [each for suffix in _CAMERA_STILLS for each in (suffix, suffix.upper())]
    return [stem + suffix for stem in stems for suffix in suffixes]


def accompanies(companion: Shot, still: Shot) -> bool:
    """Whether two files are one shot: by name, and by time too, since cameras reuse numbers."""
    if not may_accompany(companion.path) or shot_name(companion.path) != shot_name(still.path):
        return False
    clip = not is_raw(companion.path)
    if suffix_of(still.path) not in _CAMERA_STILLS or (companion.duration or 0) > _LONGEST_CLIP:
        return False
    if not companion.taken_at or not still.taken_at:
        return True
    apart = abs(companion.taken_at - still.taken_at)
    if clip and apart < _ANY_ZONE:  # A clip may know its time only in UTC.
        apart = min(apart % _ZONE_STEP, -apart % _ZONE_STEP)
    return apart <= _SAME_MOMENT
