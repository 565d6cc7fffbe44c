"""The verified copies of one query image."""

import functools
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from cbir_index.copies.files import File, Survey
from cbir_index.copies.keypoints import SKETCH
from cbir_index.copies.records import CROP, DIFFERENT, SAME_FILE, UNCROPPED
from cbir_index.copies.shortlist import candidates
from cbir_index.copies.sketches import recall_sketches, remember_sketches
from cbir_index.copies.subject import Subject
from cbir_index.copies.verdict import judge, place_both_ways
from cbir_index.errors import ImageError
from cbir_index.images.decode import load_picture
from cbir_index.media.source import ImageSource, content_hash
from cbir_index.records import Box
from cbir_index.search.scope import Ranking, Scope
from cbir_index.store.database import Database
from cbir_index.store.entries import content_key
from cbir_index.workers.pools import core_count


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
    known = dict(recall_sketches(cache, firsts))
    sketches = dict(known)
    with ThreadPoolExecutor(core_count()) as threads:
        results = threads.map(functools.partial(_verify, query, digest, sketches), firsts)
        pairs = zip(alike.values(), results, strict=True)
        found = {file.row: result for files, result in pairs if result for file in files}
    remember_sketches(cache, {file: sketches[file] for file in sketches.keys() - known.keys()})
    ranking = Ranking(np.array(list(found), int), np.array([each.score for each in found.values()]))
    fields = {
        name: np.fromiter((getattr(each, name) for each in found.values()), object, len(found))
        for name in ("copy", "box")
    }
    return ranking.scored(ranking.scores, **fields)


def _verify(
    query: Subject, digest: str | None, sketches: dict[File, bytes], file: File
) -> _Copy | None:
    """A file whose sketch is known is read only if that fits the query. Others add their own."""
    if file.content == digest:
        return _Copy(1.0, SAME_FILE)
    read = functools.cache(functools.partial(Subject, file.path, at=file.at))
    try:
        if file not in sketches:
            sketches[file] = read().sketch.tobytes()
        sketch = np.frombuffer(sketches[file], SKETCH)[0]
        if not (placements := place_both_ways(query.sketch, sketch)):
            return None
        verdict = judge(query, read(), placements)
    except ImageError:  # It went away just now.
        return None
    if verdict.kind == DIFFERENT or verdict.agreement is None:
        return None
    score = 0.99 * verdict.agreement.correlation * (1 - verdict.agreement.changed)
    if verdict.original == 0:  # The query's own original comes before what was made from it.
        score *= 0.9
    kind = UNCROPPED if (verdict.kind, verdict.original) == (CROP, 1) else verdict.kind
    return _Copy(score, kind, verdict.box(query, read()))
