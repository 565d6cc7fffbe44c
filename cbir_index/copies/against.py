"""Which files of an outside folder the collection holds already. Nothing is indexed."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.copies.files import File, Survey, is_one_entry, look_at, may_be_one_file
from cbir_index.copies.matching.pair_verification import verify
from cbir_index.copies.matching.shortlist import outside_candidates
from cbir_index.copies.records import (
    BETTER,
    EDITED_COPY,
    HELD,
    NEW,
    ORIGINAL,
    Listed,
    OutsideFile,
)
from cbir_index.copies.spares.advice import describe_spare, relation_of, why
from cbir_index.copies.spares.derived_copy import MOST_AT_ONCE
from cbir_index.copies.spares.rule import Rule
from cbir_index.copies.tables import Finding, dismissals, pair_of
from cbir_index.errors import ImageError
from cbir_index.images.decode import load_picture
from cbir_index.media.find import scan_folders
from cbir_index.media.formats import is_video
from cbir_index.media.paths import is_under
from cbir_index.media.source import content_hash
from cbir_index.store.entries import content_key
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.workers.pools import core_count


class _Outsider(NamedTuple):
    file: File
    twins: Ints  # the rows with its bytes
    likely: Ints  # and those that may be copies of it
    problem: str | None = None


def check_against(store: Store, folder: str) -> Listed[OutsideFile]:
    """Every file gets a row, and one that cannot be checked is new."""
    snapshot, survey, rule = store.snapshot(), Survey(), Rule()
    scan = scan_folders([folder], avoid=store.folder)
    outsiders, results = [], []
    with ThreadPoolExecutor(min(core_count(), MOST_AT_ONCE)) as threads:
        for done, each in enumerate(threads.map(partial(_read, snapshot), scan.files), start=1):
            if isinstance(each, OutsideFile):
                results.append(each)
            else:
                outsiders.append(each)
            store.progress("Looking up", done, len(scan.files))
        rows = np.unique([row for x in outsiders for row in (*x.twins, *x.likely)]).astype(int)
        indexed = {
            file.row: file
            for file in survey.unchanged(snapshot, rows)
            if not any(is_under(file.path, root) for root in scan.roots)
        }
        matches = _matches(store, outsiders, indexed, survey)
        apart = {pair[:2] for pair in dismissals(store) if pair.first_hash != pair.second_hash}

        def judge(outsider: _Outsider, found: Mapping[File, Finding | None]) -> OutsideFile:
            sound = {
                other: finding
                for other, finding in found.items()
                if pair_of(outsider.file.content, other.content) not in apart
                and not _depends_on(other, outsider.file)
                and survey.is_intact(other)
            }
            return _status(outsider, sound, rule)

        for done, result in enumerate(threads.map(judge, outsiders, matches), start=1):
            results.append(result)
            store.progress("Comparing", done, len(outsiders))
    results.sort(key=lambda each: each.path)
    return Listed(results, survey.unreadable | scan.unseen.keys(), survey.changed)


def _read(snapshot: Snapshot, path: str) -> _Outsider | OutsideFile:
    try:
        file = File(path, content_hash(path), 0, 0, *look_at(path))
    except (OSError, ImageError) as error:
        return OutsideFile(path, NEW, None, None, str(error))
    twins = snapshot.find([content_key(file.content)])[1]
    if is_video(path):
        return _Outsider(file, twins, twins[:0])
    try:
        picture = load_picture(path)
    except ImageError as error:
        return _Outsider(file, twins, twins[:0], f"it could not be read: {error.reason}")
    likely = twins[:0] if len(twins) else outside_candidates(snapshot, picture.pixels)
    return _Outsider(file._replace(width=picture.width, height=picture.height), twins, likely)


def _matches(
    store: Store, outsiders: Sequence[_Outsider], indexed: Mapping[int, File], survey: Survey
) -> list[dict[File, Finding | None]]:
    """For each outsider, the indexed files that are copies of it. A twin needs no finding."""
    files = [*(each.file for each in outsiders), *indexed.values()]
    places = {row: place for place, row in enumerate(indexed, start=len(outsiders))}
    matches: list[dict[File, Finding | None]] = [
        {indexed[row]: None for row in each.twins.tolist() if row in indexed} for each in outsiders
    ]
    wanted = {
        image: np.array([places[row] for row in each.likely.tolist() if row in places], int)
        for image, each in enumerate(outsiders)
    }
    for outcome in verify(store, files, wanted, survey, thorough=True):
        matches[outcome.image] |= {files[x]: found for x, found in outcome.copies.items()}
    return matches


def _depends_on(indexed: File, outside: File) -> bool:
    """Whether the collection's file would go with the outside one. A hard link would stay."""
    if is_one_entry(indexed, outside):
        return True
    return may_be_one_file(indexed, outside) and (
        indexed.symbolic or indexed.inode != outside.inode
    )


def _status(outsider: _Outsider, found: Mapping[File, Finding | None], rule: Rule) -> OutsideFile:
    file = outsider.file
    if not found:
        return OutsideFile(file.path, NEW, None, None, outsider.problem or "no copy of it is held")
    others = sorted(found, key=lambda other: (-other.pixels, other.added, other.path))
    whole = [x for x in others if (finding := found[x]) is None or finding.verdict == EDITED_COPY]
    for other in whole:
        if rule.surplus(file, other) is None:
            return OutsideFile(file.path, HELD, other.path, *describe_spare(file, other))
    for other in whole:
        if rule.objection(other, file) is None:
            lacks = rule.surplus(file, other) if other.content == file.content else None
            reason = lacks or f"the collection has {describe_spare(other, file)[1]}"
            return OutsideFile(file.path, BETTER, other.path, ORIGINAL, reason)
    other = (whole or others)[0]
    relation = relation_of(file, other, found[other])
    reason = (whole and rule.surplus(file, other)) or why(relation)
    return OutsideFile(file.path, NEW, other.path, relation, reason)
