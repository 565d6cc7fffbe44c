"""The verified copies of one query image."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from cbir_index.copies.files import File, Survey, by_content
from cbir_index.copies.records import CROP, DIFFERENT, SAME_FILE, UNCROPPED
from cbir_index.copies.shortlist import candidates
from cbir_index.copies.subject import Subject
from cbir_index.copies.verdict import examine
from cbir_index.errors import ImageError
from cbir_index.images.decode import load_picture
from cbir_index.media.source import ImageSource, content_hash
from cbir_index.records import Box
from cbir_index.search.scope import Ranking, Scope
from cbir_index.store.entries import content_key
from cbir_index.workers.pools import core_count

_Found = tuple[float, dict[str, Any]]  # a score, and the fields that it adds to the hit


def find_copies(scope: Scope, source: ImageSource, box: Box | None) -> Ranking:
    """The copies, with their `copy` and `box`. The same file scores 1."""
    snapshot, query = scope.snapshot, Subject(source, box)
    digest = content_hash(source) if box is None else None
    shortlist = candidates(scope, load_picture(source, box=box).pixels)
    keys = [*snapshot.entries(shortlist)["key"], *([content_key(digest)] if digest else [])]
    rows = np.unique(snapshot.find(keys)[1])
    contents = by_content(Survey().unchanged(snapshot, rows[scope.admits(rows)]))
    with ThreadPoolExecutor(core_count()) as threads:
        results = threads.map(partial(_verify, query, digest), contents.values())
        found = {
            file.row: result
            for files, result in zip(contents.values(), results, strict=True)
            for file in files
            if result
        }
    ranking = Ranking(np.array(list(found), int), np.array([score for score, _ in found.values()]))
    details = [each for _, each in found.values()]
    fields = {
        name: np.fromiter((each.get(name) for each in details), object, len(details))
        for name in ("copy", "box")
    }
    return ranking.scored(ranking.scores, **fields)


def _verify(query: Subject, digest: str | None, files: Sequence[File]) -> _Found | None:
    if files[0].content == digest:
        return 1.0, {"copy": SAME_FILE}
    try:
        candidate = Subject(files[0].path)
        verdict = examine(query, candidate)
    except ImageError:  # It went away just now.
        return None
    if verdict.kind == DIFFERENT or verdict.agreement is None:
        return None
    score = 0.99 * verdict.agreement.correlation * (1 - verdict.agreement.changed)
    if verdict.original == 0:  # The query's own original comes before what was made from it.
        score *= 0.9
    kind = UNCROPPED if (verdict.kind, verdict.original) == (CROP, 1) else verdict.kind
    return score, {"copy": kind, "box": verdict.box(query, candidate)}
