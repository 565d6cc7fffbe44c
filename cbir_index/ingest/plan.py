"""Comparing folders with the index: what is new, edited, moved or gone."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cbir_index.media.find import Scan, is_under, scan_folders
from cbir_index.media.formats import has_image_suffix
from cbir_index.media.source import absolute
from cbir_index.store.entries import content_key
from cbir_index.store.snapshot import SkippedFile, Snapshot


class Indexed(NamedTuple):
    row: int
    image_id: int
    bytes: int
    modified_ns: int


class Reuse(NamedTuple):
    """A file whose contents `row` describes. It replaces `image_id`, or is new if that is 0."""

    path: str
    row: int
    image_id: int


@dataclass
class Plan:
    scan: Scan
    indexed: dict[str, Indexed]  # what the index holds under the scanned folders
    to_describe: list[str] = field(default_factory=list)
    to_reuse: list[Reuse] = field(default_factory=list)
    gone: set[int] = field(default_factory=set)  # image ids
    kept: dict[int, str] = field(default_factory=dict)  # ids out of reach, by their unseen place
    counts: Counter[str] = field(default_factory=Counter)
    links: dict[str, str] = field(default_factory=dict)  # all that the collection follows
    notices: list[str] = field(default_factory=list)


def make_plan(
    snapshot: Snapshot,
    folders: Sequence[str],
    *,
    exclude: Sequence[str],
    skipped: Mapping[str, SkippedFile],
    hash_all: Callable[[Sequence[str]], Mapping[str, str]],
) -> Plan:
    indexed = _indexed_under(snapshot, folders)
    collection = os.path.dirname(snapshot.folder)
    scan = scan_folders(folders, exclude=exclude, avoid=collection, known={*indexed, *skipped})
    indexed |= _indexed_under(snapshot, [root for root in scan.roots if root not in folders])
    plan = Plan(scan, indexed)
    changed = []
    for path, state in scan.files.items():
        if path in indexed and indexed[path][2:] == state[:2]:
            plan.counts["unchanged"] += 1
        elif path not in skipped or skipped[path][1:] != (state.bytes, state.changed_ns):
            changed.append(path)
    _find_gone(plan, snapshot)
    _drop_unlinked(plan, snapshot, folders)
    # Only a file of a size that the index holds can be a copy, so only those are read twice.
    sizes = np.array([scan.files[path].bytes for path in changed], np.int64)
    alike = np.isin(sizes, snapshot.field("bytes")[snapshot.live])
    hashes = hash_all([path for path, suspect in zip(changed, alike, strict=True) if suspect])
    _find_reusable(plan, snapshot, hashes)
    reused = {each.path for each in plan.to_reuse}
    plan.to_describe = [path for path in changed if path not in reused]
    plan.counts["removed"] = len(plan.gone)
    _note_unseen(plan)
    return plan


def _indexed_under(snapshot: Snapshot, folders: Sequence[str]) -> dict[str, Indexed]:
    rows = np.flatnonzero(snapshot.at_or_under(folders))
    fields = snapshot.entries(rows)[["image_id", "bytes", "modified_ns"]].tolist()
    return {
        path: Indexed(row, *values)
        for path, row, values in zip(snapshot.paths(rows), rows.tolist(), fields, strict=True)
    }


def _lineage(path: str) -> list[str]:
    """The path and each folder above it, nearest first."""
    parent = os.path.dirname(path)
    return [path] if parent == path else [path, *_lineage(parent)]


def is_deleted(path: str) -> bool:
    """True only if the file is known not to be there. A folder that cannot be read hides it."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _looks_unplugged(folder: str) -> bool:
    try:
        return all(name.startswith(".") for name in os.listdir(folder))
    except OSError:
        return True


def _find_gone(plan: Plan, snapshot: Snapshot) -> None:
    """Images that were not found leave, unless their place may only be out of reach."""
    scan, manifest = plan.scan, snapshot.manifest
    unseen = scan.unseen
    parents = {path.rpartition(os.sep)[0] or os.sep for path in scan.files}
    for root in scan.roots:
        if root not in scan.files and not any(is_under(each, root) for each in parents):
            unseen.setdefault(root, "holds no images")
    for folder in {*manifest.mounts, *filter(os.path.isdir, manifest.folders)}:
        if any(is_under(folder, root) for root in scan.roots) and _looks_unplugged(folder):
            unseen.setdefault(folder, "is missing or empty")
    for path in plan.indexed.keys() - scan.files.keys():
        lineage = _lineage(path)
        if scan.excluded.intersection(lineage) or os.path.realpath(path) in scan.files:
            plan.gone.add(plan.indexed[path].image_id)
        elif place := next((each for each in lineage if each in unseen), None):
            plan.kept[plan.indexed[path].image_id] = place
        elif is_deleted(path) or os.path.isdir(path):
            plan.gone.add(plan.indexed[path].image_id)


def _drop_unlinked(plan: Plan, snapshot: Snapshot, folders: Sequence[str]) -> None:
    """A folder that only a link brought in leaves when the link is deleted or excluded."""
    scan, manifest = plan.scan, snapshot.manifest
    for link, target in manifest.links:
        lineage = set(_lineage(link))
        hidden = lineage & scan.unseen.keys()
        cut = lineage & scan.excluded or (is_deleted(link) and not hidden)
        if not (cut and lineage.intersection(scan.roots)) and link not in scan.links:
            plan.links[link] = target
    plan.links |= scan.links
    targets = {target for _, target in manifest.links} - {*plan.links.values()}
    if targets:
        wanted = snapshot.at_or_under([*manifest.folders, *folders, *plan.links.values()])
        plan.gone.update(
            snapshot.field("image_id")[snapshot.at_or_under([*targets]) & ~wanted].tolist()
        )


def _note_unseen(plan: Plan) -> None:
    kept = Counter(plan.kept.values())
    for place, reason in plan.scan.unseen.items():
        if kept[place]:
            plan.notices.append(
                f"{place} {reason}; its {kept[place]} indexed images stay until `cbir remove`"
            )
        elif place in plan.scan.roots or os.path.isdir(place) or has_image_suffix(place):
            plan.notices.append(f"{place} {reason}")


def _find_reusable(plan: Plan, snapshot: Snapshot, hashes: Mapping[str, str]) -> None:
    paths = sorted(hashes)
    keys, key_of_path = np.unique(
        [content_key(hashes[path]) for path in paths], return_inverse=True
    )
    owners, rows = snapshot.find(keys.astype(np.int64))
    described = dict(zip(owners.tolist(), rows.tolist(), strict=True))
    ids = snapshot.entries(rows)["image_id"].tolist()
    vacated: dict[int, list[int]] = {}
    for place in _vacated(plan, snapshot, snapshot.paths(rows), ids):
        vacated.setdefault(owners[place], []).append(ids[place])
    row_keys = dict(zip(rows.tolist(), owners.tolist(), strict=True))
    for path, key in zip(paths, key_of_path.tolist(), strict=True):
        if key not in described:
            continue
        if before := plan.indexed.get(path):
            outcome = "unchanged" if row_keys.get(before.row) == key else "updated"
            image_id = before.image_id
        elif vacated.get(key):
            outcome, image_id = "moved", vacated[key].pop(0)
            plan.gone.discard(image_id)
            plan.kept.pop(image_id, None)
        else:
            outcome, image_id = "added", 0
        plan.counts[outcome] += 1
        plan.to_reuse.append(Reuse(path, described[key], image_id))


def _vacated(plan: Plan, snapshot: Snapshot, paths: list[str], ids: list[int]) -> list[int]:
    """Which of these indexed images, all found again at new paths, have left their old ones.

    An unplugged drive looks like a moved library. It counts as moved if most of it turned up.
    """
    drives = {*snapshot.manifest.folders, *snapshot.manifest.mounts, *plan.scan.unseen}
    drives = set(filter(_looks_unplugged, drives))
    by_drive: dict[str | None, list[int]] = {}
    for place, (path, image_id) in enumerate(zip(paths, ids, strict=True)):
        if image_id in plan.gone:
            by_drive.setdefault(None, []).append(place)
        elif is_deleted(path) or absolute(path) != path:  # A link may stand where it was.
            drive = next((each for each in reversed(_lineage(path)) if each in drives), None)
            by_drive.setdefault(drive, []).append(place)
    vacated = by_drive.pop(None, [])
    for drive, places in by_drive.items():
        assert drive
        if drive in plan.scan.roots and os.path.isdir(drive):
            continue  # An empty mount point that this run names keeps all its images.
        held = snapshot.field("image_id")[snapshot.at_or_under([drive])]
        vacated += places if 2 * len(places) > len(held) else []
        plan.scan.unseen.setdefault(drive, "is missing or empty")
        plan.kept |= dict.fromkeys(held.tolist(), drive)
    return vacated
