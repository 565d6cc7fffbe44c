"""The verified copies of one query image."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from cbir_index.copies.files import File, Survey
from cbir_index.copies.matching.alignment import Transform
from cbir_index.copies.matching.geometric_verification import find_transforms_both_ways
from cbir_index.copies.matching.keypoints import SIGNATURE
from cbir_index.copies.matching.shortlist import candidates
from cbir_index.copies.matching.signature_cache import recall_signatures, remember_signatures
from cbir_index.copies.matching.subject import Subject
from cbir_index.copies.matching.verdict import judge
from cbir_index.copies.records import CROP, DIFFERENT, SAME_FILE, UNCROPPED
from cbir_index.errors import ImageError
from cbir_index.images.decode import load_picture
from cbir_index.media.source import ImageSource, content_hash
from cbir_index.records import Box
from cbir_index.search.scope import Ranking, Scope
from cbir_index.store.index.entries import content_key
from cbir_index.store.state.database import Database
from cbir_index.workers.pools import core_count

_FILES_AT_ONCE = 100  # whose pictures are in memory


class _Copy(NamedTuple):
    score: float
    copy: str
    box: Box | None = None


def find_copies(cache: Database, scope: Scope, source: ImageSource, box: Box | None) -> Ranking:
    """The copies, with their `copy` and `box`. The same file scores 1."""
    snapshot, query = scope.snapshot, Subject(source, box)
    digest = content_hash(source) if box is None else None
    shortlist = candidates(scope, load_picture(source, box=box).pixels)
    entries = snapshot.entries(shortlist)
    keys = [*entries["key"][np.isnan(entries["at"])], *([content_key(digest)] if digest else [])]
    rows = np.union1d(snapshot.find(keys)[1], shortlist)
    # Files with the same bytes are verified once, and a video at each frame that is listed.
    alike: dict[tuple[str, float | None], list[File]] = {}
    for file in Survey().unchanged(snapshot, rows[scope.admits(rows)]):
        alike.setdefault((file.content, file.at), []).append(file)
    firsts = [files[0] for files in alike.values()]
    copies = {file: _Copy(1.0, SAME_FILE) for file in firsts if file.content == digest}
    others = [file for file in firsts if file not in copies]
    with ThreadPoolExecutor(core_count()) as threads:
        for start in range(0, len(others), _FILES_AT_ONCE):
            copies |= _verified(query, others[start : start + _FILES_AT_ONCE], cache, threads)
    found = {
        file.row: copies[same[0]] for same in alike.values() if same[0] in copies for file in same
    }
    ranking = Ranking(np.array(list(found), int), np.array([each.score for each in found.values()]))
    fields = {
        name: np.fromiter((getattr(each, name) for each in found.values()), object, len(found))
        for name in ("copy", "box")
    }
    return ranking.scored(ranking.scores, **fields)


def _verified(
    query: Subject, files: Sequence[File], cache: Database, threads: ThreadPoolExecutor
) -> dict[File, _Copy]:
    """A file whose signature is known is read only if that fits the query.

    The threads decode and judge. They would slow the short calls of the other steps.
    """
    signatures = dict(recall_signatures(cache, files))
    unread = [file for file in files if file not in signatures]
    read, drawn = {}, {}
    for file, subject in zip(unread, threads.map(_read, unread), strict=True):
        if subject:
            read[file], drawn[file] = subject, subject.signature.tobytes()
    remember_signatures(cache, drawn)
    if not (signatures := signatures | drawn):
        return {}
    stacked = np.frombuffer(b"".join(signatures.values()), SIGNATURE)
    judged = {
        file: threads.submit(_judged, query, file, read.get(file), transforms)
        for file, transforms in zip(
            signatures, find_transforms_both_ways(query.signature, stacked), strict=True
        )
        if transforms
    }
    return {file: copy for file, each in judged.items() if (copy := each.result())}


def _read(file: File) -> Subject | None:
    try:
        return Subject(file.path, at=file.at)
    except ImageError:  # It went away just now.
        return None


def _judged(
    query: Subject, file: File, subject: Subject | None, transforms: Sequence[Transform]
) -> _Copy | None:
    try:
        subject = subject or Subject(file.path, at=file.at)
        verdict = judge(query, subject, transforms)
    except ImageError:
        return None
    if verdict.kind == DIFFERENT or verdict.agreement is None:
        return None
    score = 0.99 * verdict.agreement.correlation * (1 - verdict.agreement.changed)
    if verdict.original == 0:  # The query's own original comes before what was made from it.
        score *= 0.9
    kind = UNCROPPED if (verdict.kind, verdict.original) == (CROP, 1) else verdict.kind
    return _Copy(score, kind, verdict.box(query, subject))
