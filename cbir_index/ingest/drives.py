"""Which drive each indexed file was on, and whether that drive is there now."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.media.find import state_of
from cbir_index.media.io_map import io_map
from cbir_index.media.paths import lineage
from cbir_index.store.index.snapshot import Snapshot

NO_SERIAL, _UNMOUNTED = "?", ""
_MOST_PROBES = 1000  # files by which a drive is recognized; they tell a share to within 3%


class Drive(NamedTuple):
    serial: str
    image_ids: Sequence[int] = ()  # its images, while it is away


# For each mount point, what is there now, and then the drives that are away from it.
Drives: TypeAlias = Mapping[str, Sequence[Drive]]


def mount_points() -> set[str]:
    """The system's mount points, but for the root, whose drive cannot go away."""
    import psutil

    return {each.mountpoint for each in psutil.disk_partitions(all=True)} - {"/"}


def survey(
    snapshot: Snapshot, known: Drives, folders: Iterable[str], found_ids: Iterable[int]
) -> Drives:
    """The drives as they are now, after a scan that has found these images, in these folders."""
    mounted, ids = mount_points(), snapshot.field("image_id")
    in_use = mounted & {each for folder in folders for each in lineage(folder)}
    drives, unclaimed, found = {}, snapshot.live.copy(), cache(lambda: set(found_ids))
    for place in sorted({*known, *in_use}, reverse=True):  # Inner ones claim their images first.
        latest, *earlier = known.get(place, [Drive(NO_SERIAL)])
        serial = _serial(place) if place in mounted else _UNMOUNTED
        inside = snapshot.at_or_under([place])
        groups = [(each.serial, inside & np.isin(ids, each.image_ids)) for each in earlier]
        for _, held in groups:
            unclaimed &= ~held
        groups.append((latest.serial, inside & unclaimed))
        unclaimed &= ~inside
        away = [
            Drive(was, lost)
            for was, held in groups
            if not _is_there(was, serial, snapshot, np.flatnonzero(held))
            and (lost := [each for each in ids[held].tolist() if each not in found()])
        ]
        if away or place in in_use or (place in mounted and inside.any()):
            drives[place] = [Drive(serial), *away]
    return drives


def keeping(drives: Drives, image_ids: set[int]) -> Drives:
    """The drives with only these images: one that has moved must not vouch for its old drive."""
    return {
        place: [Drive(serial, [*filter(image_ids.__contains__, ids)]) for serial, ids in each]
        for place, each in drives.items()
    }


def _serial(mount_point: str) -> str:
    """The file system's own number. Device numbers change at each plugging, and are reused."""
    with suppress(OSError):
        device = os.stat(mount_point).st_dev
        if sys.platform == "win32":  # There, this is the volume's serial number.
            return f"{device:x}"
        # FAT, XFS, NFS and macOS give nothing, or only the device number again.
        if (number := os.statvfs(mount_point).f_fsid) not in (0, device):
            return f"{number:x}"
    return NO_SERIAL


def _is_there(was: str, serial: str, snapshot: Snapshot, rows: Ints) -> bool:
    """Whether the drive that held these rows is there, by its serial number or else its files.

    One file vouches for a drive without a number. Anything else in its place needs most of them.
    """
    if was == _UNMOUNTED or was == serial != NO_SERIAL:
        return True
    rows = rows[:: 1 + len(rows) // _MOST_PROBES]
    indexed = snapshot.entries(rows)[["bytes", "modified_ns"]].tolist()
    states = io_map(state_of, snapshot.paths(rows))
    found = sum(bool(now and now[:2] == then) for now, then in zip(states, indexed, strict=True))
    return found > (0 if was == NO_SERIAL and serial != _UNMOUNTED else len(rows) / 2)
