"""Running each extractor on the indexed items that it has not covered, in whatever folder."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress, takewhile
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.extractors.extractor import Extractor, Rows
from cbir_index.extractors.metadata import METADATA, SIDECARS
from cbir_index.ingest.describing import Source, describe_files, tag_files
from cbir_index.ingest.inferring import infer_metadata
from cbir_index.media.find import Scan
from cbir_index.media.io_map import io_filter
from cbir_index.media.paths import is_deleted, lineage
from cbir_index.media.sidecars import SidecarFiles, find_sidecars
from cbir_index.store.index.entries import Batch
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.writer import Writer
from cbir_index.workers.worker_pool import WorkerPool

_PROBES = 20


class Backfilled(NamedTuple):
    retagged: int  # files whose metadata alone was read again
    notices: list[str]  # of damaged sidecars, and of the work that is still pending


class Extracted(NamedTuple):
    """What a batch of indexed files gave."""

    serials: Ints  # of the items whose files are still as they were indexed
    tables: dict[str, Rows]  # their rows
    changed: Batch  # the other files, ready to replace their images


def backfill(
    writer: Writer, workers: WorkerPool, extractors: Sequence[Extractor], scan: Scan | None = None
) -> Backfilled:
    """Cover what these extractors lack. `scan` tells whose sidecars have changed."""
    writer.stage()
    if _pending(writer.snapshot, extractors):  # Otherwise the last commit follows at once.
        writer.commit()
    retagged, notices = _retag(writer, workers, scan or Scan())
    others = [each for each in extractors if each is not METADATA]
    # A file that has changed keeps none of its rows, so a second round gives it the others.
    if _one_round(writer, workers, others):
        notices += _retag(writer, workers, Scan()).notices
        _one_round(writer, workers, others)
    notices += infer_metadata(writer, workers.progress)
    return Backfilled(retagged, notices + pending_work(writer.snapshot, extractors))


def pending_work(snapshot: Snapshot, extractors: Sequence[Extractor]) -> list[str]:
    return [
        f"{len(files)} images still wait for {', '.join(each.name for each in lacking)}; "
        "run `cbir index` once their files can be read"
        for lacking, files in _pending(snapshot, extractors)
    ]


def extract_indexed(
    snapshot: Snapshot,
    workers: WorkerPool,
    step: str,
    extractors: Sequence[Extractor],
    files: Ints,
    *,
    resized: bool = True,
) -> Iterator[Extracted]:
    """Run extractors on those of these indexed files that are in reach, the newest first.

    Without `resized`, a file whose size has changed is not even decoded.
    """

    def is_wanted(path: str) -> bool:
        try:
            return os.path.getsize(path) == sizes[path] or resized
        except OSError:
            return False

    files = _newest_first(snapshot, _within_reach(snapshot, files))
    row_of = dict(zip(snapshot.paths(files), files.tolist(), strict=True))
    sizes = dict(zip(row_of, snapshot.entries(files)["bytes"].tolist(), strict=True))
    work = partial(describe_files, extractors=extractors)
    for new, *_ in workers.map(step, work, io_filter(is_wanted, [*row_of])):
        yield _matched(snapshot, np.array([row_of[each] for each in new.paths], np.int64), new)


def _pending(
    snapshot: Snapshot, extractors: Sequence[Extractor]
) -> list[tuple[list[Extractor], Ints]]:
    """The files that wait, grouped by the extractors that they wait for."""
    flags = np.array([snapshot.pending(each) for each in extractors])
    files = np.flatnonzero(flags.any(axis=0))
    kinds, groups = np.unique(flags[:, files], axis=1, return_inverse=True)
    return [([*compress(extractors, kind)], files[groups == n]) for n, kind in enumerate(kinds.T)]


def _one_round(writer: Writer, workers: WorkerPool, extractors: Sequence[Extractor]) -> bool:
    before, any_changed = writer.snapshot, False
    for lacking, files in (groups := _pending(before, extractors)):
        for found in extract_indexed(before, workers, "Completing images", lacking, files):
            any_changed |= bool(found.changed.paths)
            writer.append(found.changed)
            writer.add_rows(found.serials, found.tables)
    if groups:
        writer.commit()
    return any_changed


def _matched(snapshot: Snapshot, files: Ints, new: Batch) -> Extracted:
    """Part the items of the files that still have their content and frames from the others."""
    indexed, frames = snapshot.entries(files), new.entries["frame"]
    for name in ("image_id", "added", "bytes", "modified_ns"):
        new.entries[name] = indexed[name]
    numbers = np.cumsum(frames == 0) - 1
    stored = np.bincount(snapshot.items_of(files[frames == 0])[0])[numbers]
    old = snapshot.entries(files + np.minimum(frames, stored - 1))
    same = (old["hash"] == new.entries["hash"]) & np.isclose(
        old["at"], new.entries["at"], 0, 0, True
    )
    whole = (np.bincount(numbers, same)[numbers] == stored) & (
        np.bincount(numbers)[numbers] == stored
    )
    kept, changed = (new.take(np.flatnonzero(each)) for each in (whole, ~whole))
    return Extracted(old["serial"][whole], kept.tables, changed)


def _retag(writer: Writer, workers: WorkerPool, scan: Scan) -> Backfilled:
    """Read metadata alone, which decodes no picture."""
    before = writer.snapshot
    files = _within_reach(before, np.flatnonzero(before.pending(METADATA)))
    paths = before.paths(_newest_first(before, files))
    sidecars = find_sidecars(path for path in paths if path not in scan.files) | scan.sidecars
    paths = [
        *dict.fromkeys([*io_filter(os.path.exists, paths), *_with_other_sidecars(before, scan)])
    ]
    sources = [Source(path, sidecars.get(path, SidecarFiles())) for path in paths]
    count, notices = 0, []
    for done, rows, problems in workers.map("Reading metadata", tag_files, sources):
        count += len(done)
        notices += problems
        places, items = before.items_of(before.rows_of_paths(done))
        writer.add_rows(before.items.serials[items], {METADATA.name: rows.take(places)})
    if sources:
        writer.commit()
    return Backfilled(count, notices)


def _with_other_sidecars(snapshot: Snapshot, scan: Scan) -> list[str]:
    """The files of a scan whose sidecars are not those that were read."""
    if not scan.files:
        return []
    rows = np.flatnonzero(snapshot.covered(SIDECARS))
    stamps = snapshot.take_or(SIDECARS, rows, np.array(0))
    read = dict(zip(snapshot.paths(rows[stamps != 0]), stamps[stamps != 0].tolist(), strict=True))
    changed = [
        path
        for path in read.keys() | scan.sidecars.keys()
        if path in scan.files and read.get(path, 0) != scan.sidecars.get(path, SidecarFiles()).stamp
    ]
    found = snapshot.rows_of_paths(changed)
    return snapshot.paths(np.sort(found[found >= 0]))


def _within_reach(snapshot: Snapshot, rows: Ints) -> Ints:
    """Without those under an absent folder, so that no run asks for each file of such a drive."""
    probes = snapshot.paths(rows[:: 1 + len(rows) // _PROBES])
    absent = {
        missing[-1] for path in probes if (missing := [*takewhile(is_deleted, lineage(path))])
    }
    folders = [*absent - {*probes}]
    return rows[~snapshot.at_or_under(folders)[rows]] if folders else rows


def _newest_first(snapshot: Snapshot, rows: Ints) -> Ints:
    """By the time of capture, or of the last change where there is none."""
    taken = snapshot.facts(rows)["taken_at"]
    modified = (snapshot.entries(rows)["modified_ns"] // 10**9).astype("M8[s]")
    return rows[np.argsort(np.where(np.isnat(taken), modified, taken), kind="stable")[::-1]]
