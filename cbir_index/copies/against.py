"""Which files of an outside folder the collection holds already. Nothing is indexed."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Ints, Mask
from cbir_index.copies.files import File, Survey, is_one_entry, look_at, may_be_one_file
from cbir_index.copies.matching.pair_verification import verify
from cbir_index.copies.matching.shortlist import candidates
from cbir_index.copies.records import (
    BETTER,
    EDITED_COPY,
    HELD,
    NEW,
    ORIGINAL,
    UNPROVEN_COPY,
    UNREAD,
    Checked,
    OutsideFile,
)
from cbir_index.copies.spares.advice import describe_spare, relation_of, why
from cbir_index.copies.spares.derived_copy import DOUBTS, MOST_AT_ONCE
from cbir_index.copies.spares.rule import Rule
from cbir_index.copies.tables import Finding, dismissals, pair_of
from cbir_index.errors import ImageError
from cbir_index.images.decode import load_picture
from cbir_index.media.find import scan_folders
from cbir_index.media.formats import has_image_suffix, is_video
from cbir_index.media.source import content_hash
from cbir_index.search.one_core import one_core
from cbir_index.search.scope import Scope
from cbir_index.store.index.entries import content_key
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.workers.pools import thread_map


class _Outsider(NamedTuple):
    file: File
    twins: Ints  # the rows with its bytes
    likely: Ints  # and those that may be copies of it
    problem: str | None = None


@one_core()
def check_against(store: Store, folder: str) -> Checked[OutsideFile]:
    """A row for every file in the folder. A picture that cannot be checked is new."""
    snapshot, survey, rule = store.snapshot(), Survey(), Rule()
    roots, pictures, rest = _list_files(folder, store.folder)
    # Before any shortlist, where the folder's own files would hide the others.
    elsewhere = snapshot.live & ~snapshot.at_or_under(roots)
    stills = elsewhere & np.isnan(snapshot.field("at"))
    outsiders, results = [], []
    read = thread_map(partial(_read, snapshot, elsewhere, stills), pictures, most=MOST_AT_ONCE)
    for done, each in enumerate(read, start=1):
        if isinstance(each, OutsideFile):
            results.append(each)
        else:
            outsiders.append(each)
        store.progress("Looking up", done, len(pictures))
    unread = {x.path for x in results} | {x.file.path for x in outsiders if x.problem}
    rows = np.unique([row for x in outsiders for row in (*x.twins, *x.likely)]).astype(int)
    indexed = {file.row: file for file in survey.unchanged(snapshot, rows)}
    matches = _matches(store, snapshot, outsiders, indexed, survey)
    apart = {pair[:2] for pair in dismissals(store) if pair.first_hash != pair.second_hash}

    def judge(place: int) -> OutsideFile:
        file = outsiders[place].file
        sound = {
            other: finding
            for other, finding in matches[place].items()
            if pair_of(file.content, other.content) not in apart
            and not _depends_on(other, file)
            and survey.is_intact(other)
        }
        return _status(outsiders[place], sound, rule)

    for done, result in enumerate(thread_map(judge, range(len(outsiders)), most=MOST_AT_ONCE), 1):
        results.append(result)
        store.progress("Comparing", done, len(outsiders))
    # A picture is held only together with its sidecars.
    for owner in sorted(results, key=lambda each: each.status == HELD):
        for path in rest.keys() & rule.sidecars.companions(owner.path).sidecars:
            status, name = HELD if owner.status == HELD else NEW, os.path.basename(owner.path)
            rest[path] = OutsideFile(path, status, None, None, f"a sidecar of {name}")
    results = sorted([*results, *rest.values()], key=lambda each: each.path)
    return Checked(results, survey.unreadable | unread, survey.changed)


def _list_files(folder: str, avoid: str) -> tuple[list[str], list[str], dict[str, OutsideFile]]:
    """The folder and those it links to, all their pictures, and a row for everything else."""
    scan, reasons = scan_folders([folder], avoid=avoid), {}
    pictures = set(scan.files)

    def unlisted(error: OSError) -> None:
        reasons[error.filename] = f"the folder was not read: {str(error.strerror).lower()}"

    for root in filter(os.path.isdir, scan.roots):
        for parent, inner, names in os.walk(root, onerror=unlisted):  # also what `index` skips
            inner[:] = [name for name in inner if os.path.join(parent, name) != avoid]
            for name in names:
                path = os.path.join(parent, name)
                if has_image_suffix(name) and not name.startswith("._"):  # macOS's attributes
                    pictures.add(path)
                elif path not in pictures:
                    reasons[path] = "it was not read: no picture or video of a known kind"
    rest = {path: OutsideFile(path, UNREAD, None, None, text) for path, text in reasons.items()}
    return scan.roots, sorted(pictures), rest


def _read(snapshot: Snapshot, elsewhere: Mask, stills: Mask, path: str) -> _Outsider | OutsideFile:
    try:
        file = File(path, content_hash(path), 0, 0, *look_at(path))
    except (OSError, ImageError) as error:
        return OutsideFile(path, NEW, None, None, str(error))
    twins = snapshot.find([content_key(file.content)])[1]
    twins = twins[elsewhere[twins]]
    if is_video(path):
        return _Outsider(file._replace(at=0), twins, twins[:0])
    try:
        picture = load_picture(path)
    except ImageError as error:
        return _Outsider(file, twins, twins[:0], f"it could not be read: {error.reason}")
    likely = twins[:0]
    if not len(twins) and picture.at is None:
        likely = candidates(Scope(snapshot, k=0, allowed=stills), picture.pixels)
    file = file._replace(width=picture.width, height=picture.height, at=picture.at)
    return _Outsider(file, twins, likely)


def _matches(
    store: Store,
    snapshot: Snapshot,
    outsiders: Sequence[_Outsider],
    indexed: Mapping[int, File],
    survey: Survey,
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
    for outcome in verify(store, snapshot, files, wanted, survey, thorough=True):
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
        lacking = "no file with its bytes" if file.at is not None else "no copy of it"
        return OutsideFile(file.path, NEW, None, None, outsider.problem or f"{lacking} is held")
    others = sorted(found, key=lambda other: (-other.pixels, other.added, other.path))
    whole = [x for x in others if (finding := found[x]) is None or finding.verdict == EDITED_COPY]
    for other in whole:
        if rule.surplus(file, other) is None:
            return OutsideFile(file.path, HELD, other.path, *describe_spare(file, other))
    for other in whole:
        if rule.surplus(other, file) is None:
            lacks = rule.surplus(file, other) if other.content == file.content else None
            reason = lacks or f"the collection has {describe_spare(other, file)[1]}"
            return OutsideFile(file.path, BETTER, other.path, ORIGINAL, reason)
    other = (whole or others)[0]
    relation = relation_of(file, other, found[other])
    reason = (whole and rule.surplus(file, other)) or why(relation)
    relation = UNPROVEN_COPY if reason in DOUBTS else relation
    return OutsideFile(file.path, NEW, other.path, relation, reason)
