"""Running each extractor on the indexed items that it has not covered, in whatever folder."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.extractors.extractor import Extractor
from cbir_index.extractors.metadata import METADATA, SIDECARS
from cbir_index.ingest.describing import Source, describe_files, tag_files
from cbir_index.media.find import Scan
from cbir_index.media.overlap import passing
from cbir_index.media.paths import is_deleted, lineage
from cbir_index.media.sidecars import Beside, beside
from cbir_index.store.entries import Batch, extracted_by
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.writer import Writer
from cbir_index.workers.crew import Crew

_PROBES = 20


class Backfilled(NamedTuple):
    retagged: int  # files whose metadata alone was read again
    notices: list[str]  # of damaged sidecars, and of the work that is still owed


def backfill(writer: Writer, crew: Crew, scan: Scan | None = None) -> Backfilled:
    """`scan` tells whose sidecars have changed."""
    writer.stage()
    if owed_work(writer.snapshot):  # Otherwise the last commit follows at once.
        writer.commit()
    retagged, notices = _retag(writer, crew, scan or Scan())
    # A file that has changed keeps none of its columns, so a second round gives it the others.
    if _one_round(writer, crew):
        notices += _retag(writer, crew, Scan()).notices
        _one_round(writer, crew)
    return Backfilled(retagged, notices + owed_work(writer.snapshot))


def _retag(writer: Writer, crew: Crew, scan: Scan) -> Backfilled:
    """Read metadata alone, which decodes no picture."""
    before = writer.snapshot
    owing = [METADATA in before.owed(each) for each in before.segments]
    owed = np.flatnonzero(before.live & np.repeat(np.array(owing, bool), np.diff(before.starts)))
    paths = before.paths(newest_first(before, _within_reach(before, owed)))
    sidecars = beside(path for path in paths if path not in scan.files) | scan.sidecars
    paths = [*dict.fromkeys([*passing(os.path.exists, paths), *_with_other_sidecars(before, scan)])]
    sources = [Source(path, sidecars.get(path, Beside())) for path in paths]
    count, notices = 0, []
    for done, columns, problems in crew.map("Reading metadata", tag_files, sources):
        count += len(done)
        notices += problems
        for owners, batch in stored_batches(before, before.rows_of_paths(done)):
            batch.columns.update({name: rows[owners] for name, rows in columns.items()})
            writer.append(batch._replace(extractors=batch.extractors | extracted_by([METADATA])))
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
        if path in scan.files and read.get(path, 0) != scan.sidecars.get(path, Beside()).stamp
    ]
    found = snapshot.rows_of_paths(changed)
    return snapshot.paths(np.sort(found[found >= 0]))


def owed_work(snapshot: Snapshot) -> list[str]:
    counts: Counter[str] = Counter()
    for segment in snapshot.segments:
        if owed := snapshot.owed(segment):
            counts[", ".join(each.name for each in owed)] += segment.count
    return [
        f"{count} images still wait for {names}; run `cbir index` once their files can be read"
        for names, count in counts.items()
    ]


def stored_batches(snapshot: Snapshot, rows: Ints) -> Iterator[tuple[Ints, Batch]]:
    """What the extractors made of these files, beside each item's place in `rows`."""
    for segment, places, local in snapshot.by_segment(rows):
        owners, items = segment.items_of(local)
        extractors = segment.files.extractors
        names = [name for each in extractors.values() for name in each.columns]
        columns = {name: segment.columns[name].take(items) for name in names}
        owners = np.flatnonzero(places)[owners]
        paths = snapshot.paths(rows[owners])
        yield owners, Batch(segment.entries[items], paths, columns, extractors)


def _one_round(writer: Writer, crew: Crew) -> bool:
    before = writer.snapshot
    groups: dict[tuple[Extractor, ...], list[Ints]] = {}
    for segment, start in zip(before.segments, before.starts, strict=False):
        if owed := [each for each in before.owed(segment) if each is not METADATA]:
            groups.setdefault(tuple(owed), []).append(np.flatnonzero(segment.live) + start)
    changed = False
    for extractors, parts in groups.items():
        rows = newest_first(before, _within_reach(before, np.concatenate(parts)))
        row_of = dict(zip(before.paths(rows), rows.tolist(), strict=True))
        work = partial(describe_files, extractors=extractors)
        for new, *_ in crew.map("Completing images", work, passing(os.path.exists, [*row_of])):
            joined, alone = _joined(
                before, np.array([row_of[each] for each in new.paths], int), new
            )
            changed |= bool(alone.paths)
            writer.append(*joined, alone)
    if groups:
        writer.commit()
    return changed


def _within_reach(snapshot: Snapshot, rows: Ints) -> Ints:
    """Without those under an absent folder, so that no run asks for each file of such a drive."""
    probes = snapshot.paths(rows[:: 1 + len(rows) // _PROBES])
    absent = {
        missing[-1] for path in probes if (missing := [*takewhile(is_deleted, lineage(path))])
    }
    folders = [*absent - {*probes}]
    return rows[~snapshot.at_or_under(folders)[rows]] if folders else rows


def newest_first(snapshot: Snapshot, rows: Ints) -> Ints:
    """By the time of capture, or of the last change where there is none."""
    taken = snapshot.facts(rows)["taken_at"]
    modified = (snapshot.entries(rows)["modified_ns"] // 10**9).astype("M8[s]")
    return rows[np.argsort(np.where(np.isnat(taken), modified, taken), kind="stable")[::-1]]


def _joined(snapshot: Snapshot, rows: Ints, new: Batch) -> tuple[Sequence[Batch], Batch]:
    """The new columns beside the stored ones; and alone, for files that no longer match those."""
    indexed, firsts = snapshot.entries(rows), np.flatnonzero(new.entries["frame"] == 0)
    for name in ("image_id", "added", "bytes", "modified_ns"):
        new.entries[name] = indexed[name]
    lengths = np.diff(firsts, append=len(rows))
    joined, alone = [], np.ones(len(rows), bool)
    for owners, old in stored_batches(snapshot, rows[firsts]):
        places = (firsts[owners] + old.entries["frame"]).clip(max=len(rows) - 1)
        theirs, ours = old.entries, new.entries[places]
        same = (theirs["hash"] == ours["hash"]) & np.isclose(theirs["at"], ours["at"], 0, 0, True)
        whole = (np.bincount(owners, same)[owners] == lengths[owners]) & (
            np.bincount(owners)[owners] == lengths[owners]
        )
        kept, added = old.take(np.flatnonzero(whole)), new.take(places[whole])
        extractors = kept.extractors | added.extractors
        both = kept.columns | added.columns
        columns = {name: both[name] for each in extractors.values() for name in each.columns}
        joined.append(Batch(kept.entries, kept.paths, columns, extractors))
        alone[places[whole]] = False
    return joined, new.take(np.flatnonzero(alone))
