"""The verified copies of one query image."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.copies.files import File, Survey
from cbir_index.copies.matching.alignment import Transform
from cbir_index.copies.matching.features import features_of
from cbir_index.copies.matching.geometric_verification import find_transforms_both_ways
from cbir_index.copies.matching.shortlist import candidates
from cbir_index.copies.matching.subject import Subject
from cbir_index.copies.matching.verdict import judge
from cbir_index.copies.records import CROP, DIFFERENT, SAME_FILE, UNCROPPED
from cbir_index.errors import ImageError
from cbir_index.extractors.keypoints import KEYPOINTS
from cbir_index.formulas.keypoint_signature import SIGNATURE
from cbir_index.images.decode import load_picture
from cbir_index.media.source import ImageSource, content_hash
from cbir_index.records import Box
from cbir_index.search.scope import Ranking, Scope
from cbir_index.store.index.entries import content_key
from cbir_index.store.store import Store
from cbir_index.workers.pools import thread_map

_FILES_AT_ONCE = 100  # whose matches are in memory


class _Copy(NamedTuple):
    score: float
    copy: str
    box: Box | None = None


def find_copies(store: Store, scope: Scope, source: ImageSource, box: Box | None) -> Ranking:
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
    copies |= _verified(query, features_of(store, snapshot, KEYPOINTS, others))
    found = {
        file.row: copies[same[0]] for same in alike.values() if same[0] in copies for file in same
    }
    ranking = Ranking(np.array(list(found), int), np.array([each.score for each in found.values()]))
    fields = {
        name: np.fromiter((getattr(each, name) for each in found.values()), object, len(found))
        for name in ("copy", "box")
    }
    return ranking.scored(ranking.scores, **fields)


def _verified(query: Subject, signatures: Mapping[File, Callable[[], bytes]]) -> dict[File, _Copy]:
    """The copies among these files. One is read only if its signature fits the query."""
    files, fits = list(signatures), []
    for start in range(0, len(files), _FILES_AT_ONCE):
        packed = b"".join(signatures[file]() for file in files[start : start + _FILES_AT_ONCE])
        fits += find_transforms_both_ways(query.signature, np.frombuffer(packed, SIGNATURE))
    likely = {file: transforms for file, transforms in zip(files, fits, strict=True) if transforms}
    judged = thread_map(lambda file: _judged(query, file, likely[file]), list(likely))
    return {file: copy for file, copy in zip(likely, judged, strict=True) if copy}


def _judged(query: Subject, file: File, transforms: Sequence[Transform]) -> _Copy | None:
    try:
        subject = Subject(file.path, at=file.at)
        verdict = judge(query, subject, transforms)
    except ImageError:  # It went away just now.
        return None
    if verdict.kind == DIFFERENT or verdict.agreement is None:
        return None
    score = 0.99 * verdict.agreement.correlation * (1 - verdict.agreement.changed)
    if verdict.original == 0:  # The query's own original comes before what was made from it.
        score *= 0.9
    kind = UNCROPPED if (verdict.kind, verdict.original) == (CROP, 1) else verdict.kind
    return _Copy(score, kind, verdict.box(query, subject))
