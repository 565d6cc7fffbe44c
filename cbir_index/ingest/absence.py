"""Why an indexed file was not found: it is gone, it has moved, or its drive is away."""

import os
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from cbir_index.media.exclusions import EXCLUDED, REMOVED
from cbir_index.media.find import CACHES
from cbir_index.media.formats import has_image_suffix
from cbir_index.media.paths import folder_of, is_deleted, is_under, lineage, speller
from cbir_index.media.source import absolute
from cbir_index.store.snapshot import Snapshot

if TYPE_CHECKING:
    from cbir_index.ingest.plan import Plan

_ABSENT_DRIVE = "looks like a drive that is not there"
_WAYS_BACK = {EXCLUDED: "`cbir index --include GLOB`", REMOVED: "`cbir index` with its path"}
_FEWEST_OF_A_DRIVE = 3  # Fewer images that vanish together were simply deleted.
_STRAYS, _STRAY_SHARE = 2, 0.1  # files that programs may have put into a bare mount point


def find_gone(plan: "Plan", snapshot: Snapshot) -> None:
    """Images that were not found leave, unless their place may only be out of reach."""
    scan, named, spelled = plan.scan, {*snapshot.manifest.folders, *plan.scan.roots}, speller()
    if not plan.job.reported:
        _note_bare_folders(plan, snapshot)
    vanished = []
    for path in plan.indexed.keys() - scan.files.keys():
        places = list(lineage(path))
        if _is_left_out(plan, places, named) or _has_another_name(path, plan, spelled):
            plan.gone.add(plan.indexed[path].image_id)
        elif place := next((each for each in places if each in scan.unseen), None):
            plan.kept[plan.indexed[path].image_id] = place
        elif is_deleted(path):
            vanished.append(path)
    absent = set() if plan.job.reported else _absent_drives(plan, snapshot, vanished)
    for path in vanished:
        if place := next((each for each in lineage(path) if each in absent), None):
            scan.unseen[place] = _ABSENT_DRIVE
            plan.kept[plan.indexed[path].image_id] = place
        else:
            plan.gone.add(plan.indexed[path].image_id)


def _is_left_out(plan: "Plan", places: list[str], named: set[str]) -> bool:
    """A cache that the user has named is wanted, and so is what lies below it."""
    wanted = False
    for place in places:
        wanted |= place in named
        if (reason := plan.scan.excluded.get(place)) and not (wanted and reason == CACHES):
            return True
    return False


def _has_another_name(path: str, plan: "Plan", spelled: Callable[[str], str]) -> bool:
    """Whether the path now leads to a file that is called otherwise, or to a folder."""
    return os.path.realpath(path) in plan.scan.files or os.path.isdir(path) or spelled(path) != path


def _looks_unplugged(folder: str) -> bool:
    try:
        return all(name.startswith(".") for name in os.listdir(folder))
    except OSError:
        return True


def _note_bare_folders(plan: "Plan", snapshot: Snapshot) -> None:
    scan, manifest = plan.scan, snapshot.manifest
    parents = {folder_of(path) for path in scan.files}
    for root in scan.roots:
        found = root in scan.files or root in scan.excluded
        if not found and not any(is_under(each, root) for each in parents):
            scan.unseen.setdefault(root, "holds no images")
    for folder in {*manifest.mounts, *filter(os.path.isdir, manifest.folders)}:
        if plan.covers(folder) and _looks_unplugged(folder):
            scan.unseen.setdefault(folder, "is missing or empty")


def _absent_drives(plan: "Plan", snapshot: Snapshot, vanished: list[str]) -> set[str]:
    """The folders that are still there, and have lost their images as a mount point does."""
    if not vanished:
        return set()
    is_folder = cache(os.path.isdir)
    unmounted = {*filter(plan.covers, snapshot.manifest.mounts)} - {*plan.scan.mounts}
    lost: dict[str, list[int]] = {}
    for path in vanished:
        above = list(lineage(os.path.dirname(path)))
        place = next(filter(unmounted.__contains__, above), None) or next(filter(is_folder, above))
        lost.setdefault(place, []).append(plan.indexed[path].row)

    @cache
    def losers_above(folder: str) -> list[str]:
        return [each for each in lineage(folder) if each in lost]

    present: Counter[str] = Counter()
    survivors: dict[str, list[int]] = {place: [] for place in lost}
    for path in plan.scan.files:
        for place in losers_above(folder_of(path)):
            present[place] += 1
            survivors[place] += [plan.indexed[path].row] if path in plan.indexed else []

    added = snapshot.field("added")

    def is_absent(place: str) -> bool:
        rows, left = lost[place], survivors[place]
        if place in unmounted:  # What is left are strays, if later runs than the drive's found it.
            return all(added[left] > added[rows].max()) and _STRAY_SHARE * len(left) < len(rows)
        few_strays = present[place] <= max(_STRAYS, _STRAY_SHARE * len(rows))
        return len(rows) >= _FEWEST_OF_A_DRIVE and few_strays and not left

    return {place for place in lost if plan.covers(place) and is_absent(place)}


def mount_points(plan: "Plan", snapshot: Snapshot) -> tuple[str, ...]:
    """Those to remember: where a drive is, and where one seems to be missing."""
    known, holding = snapshot.manifest.mounts, set(plan.kept.values())
    unchecked = (each for each in known if plan.job.reported or not plan.covers(each))
    unseen = (each for each in known if any(is_under(each, place) for place in holding))
    suspected = (each for each in holding if os.path.isdir(each) and _is_bare(plan, each))
    return tuple(sorted({*unchecked, *unseen, *suspected, *plan.scan.mounts}))


def _is_bare(plan: "Plan", folder: str) -> bool:
    return not plan.scan.unseen[folder].startswith("cannot be read")


def drop_unlinked(plan: "Plan", snapshot: Snapshot) -> None:
    """A folder that only a link brought in leaves when the link is deleted or excluded."""
    scan, manifest = plan.scan, snapshot.manifest
    for link, target in manifest.links:
        above = set(lineage(link))
        cut = above & scan.excluded.keys() or (is_deleted(link) and not above & scan.unseen.keys())
        if not (cut and plan.covers(link)) and link not in scan.links:
            plan.links[link] = target
    plan.links |= scan.links
    targets = {target for _, target in manifest.links} - {*plan.links.values()}
    if targets:
        wanted = snapshot.at_or_under([*manifest.folders, *plan.job.paths, *plan.links.values()])
        plan.gone.update(
            snapshot.field("image_id")[snapshot.at_or_under([*targets]) & ~wanted].tolist()
        )


def vacated(plan: "Plan", snapshot: Snapshot, paths: list[str], ids: list[int]) -> list[int]:
    """Which of these indexed images, all found again at new paths, have left their old ones.

    An unplugged drive looks like a moved library. It counts as moved if most of it turned up.
    """
    unseen, spelled = plan.scan.unseen, speller()
    empty = set(
        filter(_looks_unplugged, {*snapshot.manifest.folders, *snapshot.manifest.mounts, *unseen})
    )
    drives = empty | {place for place, reason in unseen.items() if reason == _ABSENT_DRIVE}
    by_drive: dict[str | None, list[int]] = {}
    for place, (path, image_id) in enumerate(zip(paths, ids, strict=True)):
        if image_id in plan.gone:
            by_drive.setdefault(None, []).append(place)
        elif path not in plan.scan.files and (is_deleted(path) or spelled(absolute(path)) != path):
            drive = next((each for each in [*lineage(path)][::-1] if each in drives), None)
            by_drive.setdefault(drive, []).append(place)
    left = by_drive.pop(None, [])
    for drive, places in by_drive.items():
        assert drive
        if drive in empty and drive in plan.scan.roots and os.path.isdir(drive):
            continue  # An empty mount point that this run names keeps all its images.
        rows = snapshot.at_or_under([drive])
        held = set(snapshot.field("image_id")[rows].tolist()) - plan.found_ids
        left += places if 2 * len(places) > len(held) else []
        unseen.setdefault(drive, "is missing or empty")
        plan.kept |= dict.fromkeys(held, drive)
    return left


def unseen_notices(plan: "Plan") -> list[str]:
    kept = Counter(plan.kept.values())
    notices = [
        f"{root} is left out, since it was {reason}; {_WAYS_BACK[reason]} brings it back"
        for root in plan.scan.roots
        if root in plan.job.paths and (reason := plan.scan.excluded.get(root, "")) in _WAYS_BACK
    ]
    for place, reason in plan.scan.unseen.items():
        if kept[place]:
            notices.append(
                f"{place} {reason}; its {kept[place]} indexed images stay until `cbir remove`"
            )
        elif reason != _ABSENT_DRIVE and (
            place in plan.scan.roots or os.path.isdir(place) or has_image_suffix(place)
        ):
            notices.append(f"{place} {reason}")
    return notices
