"""Comparing folders with the index: what is new, edited, moved or gone."""

import os
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from cbir_index.ingest.copied_folders import copy_notices
from cbir_index.ingest.drives import Drives, keeping, survey
from cbir_index.ingest.missing_files import MissingFiles
from cbir_index.ingest.remembered import as_they_are_now
from cbir_index.ingest.skipping import SkipRule
from cbir_index.media.exclusions import Exclusions
from cbir_index.media.find import FileState, Scan, scan_changes, scan_folders
from cbir_index.media.io_map import io_filter
from cbir_index.media.paths import folder_of, is_under, lineage
from cbir_index.store.index.entries import content_key
from cbir_index.store.index.snapshot import SkippedFile, Snapshot

_STILL_WRITTEN_SECONDS = 1.0


class IndexJob(NamedTuple):
    """What one run is to look at."""

    paths: Sequence[str]  # folders, or single files
    exclusions: Exclusions
    watching: bool = False  # Files that are still being written will come up again.
    reported: bool = False  # The paths are changes that the system has reported.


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
    """What a run has found, and what it is to change."""

    job: IndexJob
    scan: Scan
    indexed: dict[str, Indexed]  # what the index holds where the scan has looked
    renamed: dict[str, str]  # remembered folders that now have another path
    to_describe: list[str] = field(default_factory=list)
    to_reuse: list[Reuse] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)  # files that are still being written
    gone: set[int] = field(default_factory=set)  # image ids
    kept: set[int] = field(default_factory=set)  # those of missing files that stay
    drives: Drives = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    links: dict[str, str] = field(default_factory=dict)  # all that the collection follows
    notices: list[str] = field(default_factory=list)

    def covers(self, path: str) -> bool:
        return not self._area.isdisjoint(lineage(path))

    @property
    def looked_for(self) -> list[int]:
        """The ids of the images of which this run knows whether they are missing."""
        here = [each.image_id for each in self.indexed.values()]
        return here + [each.image_id for each in self.to_reuse]

    @cached_property
    def _area(self) -> set[str]:
        return {*self.job.paths, *self.scan.roots, *self.renamed}


def make_plan(
    snapshot: Snapshot,
    job: IndexJob,
    *,
    skipped: Mapping[str, SkippedFile],
    drives: Drives,
    rule: SkipRule,
    hash_all: Callable[[Sequence[str]], Mapping[str, str]],
) -> Plan:
    plan = _scanned(snapshot, job, skipped)
    files, indexed, changed = plan.scan.files, plan.indexed, []
    different = [
        (path, state)
        for path, state in files.items()
        if (held := indexed.get(path)) is None or held[2:] != state[:2]
    ]
    plan.counts["unchanged"] = len(files) - len(different)
    for path, state in different:
        if job.reported and changed_within(state, _STILL_WRITTEN_SECONDS):
            plan.unfinished.append(path)
        elif path not in skipped or not rule.still_holds(skipped[path], state):
            changed.append(path)
    missing = _missing_files(plan, snapshot, drives)
    # Only a file of a size that the index holds can be a copy, so only those are read twice.
    sizes = np.array([files[path].bytes for path in changed], np.int64)
    alike = np.isin(sizes, snapshot.field("bytes")[snapshot.live]).tolist() if changed else []
    hashes = hash_all([path for path, suspect in zip(changed, alike, strict=True) if suspect])
    _find_reusable(plan, snapshot, hashes, missing)
    reused = {each.path for each in plan.to_reuse}
    plan.to_describe = [path for path in changed if path not in reused]
    plan.gone, plan.kept = missing.gone, set(missing.kept)
    plan.drives = keeping(plan.drives, plan.kept)
    plan.counts["removed"] = len(plan.gone)
    plan.notices += missing.notices(job.paths)
    return plan


def changed_within(state: FileState, seconds: float) -> bool:
    return abs(time.time() - state.changed_ns / 1e9) < seconds


def _scanned(snapshot: Snapshot, job: IndexJob, skipped: Mapping[str, SkippedFile]) -> Plan:
    manifest, renamed = snapshot.manifest, {}
    if not job.reported:
        renamed = {
            old: new
            for old, new in zip(manifest.folders, as_they_are_now(manifest.folders), strict=True)
            if old != new and any(is_under(new, each) for each in job.paths)
        }
    indexed = _indexed_under(snapshot, [*job.paths, *renamed])
    scan = (scan_changes if job.reported else scan_folders)(
        job.paths,
        exclusions=job.exclusions,
        remembered=manifest.reach([renamed.get(each, each) for each in manifest.folders]),
        avoid=os.path.dirname(snapshot.folder),
        known={*indexed, *skipped},
    )
    named = set(job.paths)
    more = [path for path in scan.roots if path not in named]
    more += [path for path in scan.files if path not in indexed] if job.reported else []
    indexed |= _indexed_under(snapshot, more)
    return Plan(job, scan, indexed, renamed)


def _indexed_under(snapshot: Snapshot, paths: Sequence[str]) -> dict[str, Indexed]:
    # A file that is not indexed would be looked for as a folder, among all paths.
    rows = snapshot.rows_of_paths(paths)
    wanted = [
        path for path, row in zip(paths, rows, strict=True) if row >= 0 or not os.path.isfile(path)
    ]
    rows = np.flatnonzero(snapshot.at_or_under(wanted))
    entries = snapshot.entries(rows)
    fields = (entries[name].tolist() for name in Indexed._fields[1:])
    return dict(zip(snapshot.paths(rows), map(Indexed, rows.tolist(), *fields), strict=True))


def _missing_files(plan: Plan, snapshot: Snapshot, drives: Drives) -> MissingFiles:
    files, missing = plan.scan.files, MissingFiles(snapshot, plan.scan, plan.covers)
    parents = {*map(folder_of, files)}
    found = (each.image_id for path, each in plan.indexed.items() if path in files)
    lost = {path: plan.indexed[path].image_id for path in plan.indexed.keys() - files.keys()}
    plan.drives = survey(snapshot, drives, parents, found)
    if not plan.job.reported:
        missing.note_empty_folders(parents)
    missing.sort(lost, plan.drives)
    plan.links = missing.follow_links(plan.job.paths)
    return missing


def _find_reusable(
    plan: Plan, snapshot: Snapshot, hashes: Mapping[str, str], missing: MissingFiles
) -> None:
    paths = sorted(hashes)
    keys, key_of_path = np.unique(
        [content_key(hashes[path]) for path in paths], return_inverse=True
    )
    owners, rows = snapshot.find(keys.astype(np.int64))
    described = dict(zip(owners.tolist(), rows.tolist(), strict=True))
    ids = snapshot.entries(rows)["image_id"].tolist()
    vacated: dict[int, list[int]] = {}
    twins = snapshot.paths(rows)
    left = missing.vacated(dict(zip(twins, ids, strict=True)))
    for key, image_id in zip(owners.tolist(), ids, strict=True):
        if image_id in left:
            vacated.setdefault(key, []).append(image_id)
    row_keys = dict(zip(rows.tolist(), owners.tolist(), strict=True))
    copies: dict[str, int] = {}
    for path, key in zip(paths, key_of_path.tolist(), strict=True):
        if key not in described:
            continue
        if before := plan.indexed.get(path):
            outcome = "unchanged" if row_keys.get(before.row) == key else "updated"
            image_id = before.image_id
        elif vacated.get(key):
            outcome, image_id = "moved", vacated[key].pop(0)
            missing.gone.discard(image_id)
            missing.kept.pop(image_id, None)
        else:
            outcome, image_id, copies[path] = "added", 0, key
        plan.counts[outcome] += 1
        plan.to_reuse.append(Reuse(path, described[key], image_id))
    # Those that are missing do not count: nobody is told to remove an unplugged drive.
    copied = compress(twins, np.isin(owners, [*copies.values()]))
    plan.notices += copy_notices(snapshot, io_filter(os.path.exists, [*copied]), copies)
