"""Verifying many pairs on all cores."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.copies.files import File, Survey
from cbir_index.copies.matching.alignment import Transform
from cbir_index.copies.matching.features import PAGES, features_of
from cbir_index.copies.matching.geometric_verification import find_transforms
from cbir_index.copies.matching.page_comparison import (
    page_thumbnails_differ,
    unpack_page_thumbnail,
)
from cbir_index.copies.matching.subject import Subject
from cbir_index.copies.matching.verdict import judge
from cbir_index.copies.records import COLLAGE, DIFFERENT
from cbir_index.copies.tables import Finding
from cbir_index.errors import ImageError
from cbir_index.extractors.keypoints import KEYPOINTS
from cbir_index.formulas.keypoint_signature import SIGNATURE
from cbir_index.ingest.on_demand import drop_tables
from cbir_index.media.source import content_hash
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.workers.pools import local_pool, map_batches

_TASKS_AT_ONCE = 400  # each holds about 20 signatures, and for pages as many thumbnails


class Verified(NamedTuple):
    """The copies of one image. Images are positions in the list of files."""

    image: int
    copies: dict[int, Finding]
    complete: bool  # whether every file could be read


class _SignatureRecord(NamedTuple):
    image: int
    path: str
    content: str
    signature: bytes
    page: bytes  # its thumbnail, if it is one


def verify(
    store: Store,
    snapshot: Snapshot,
    files: Sequence[File],
    wanted: Mapping[int, Ints],
    survey: Survey,
    *,
    thorough: bool = False,
) -> Iterator[Verified]:
    """Compare each image in `wanted` with its partners there."""
    yield from (Verified(image, {}, True) for image, others in wanted.items() if not len(others))
    wanted = {image: others for image, others in wanted.items() if len(others)}
    if not wanted:
        return
    needed = np.unique(np.concatenate([list(wanted), *wanted.values()])).tolist()
    signatures = features_of(store, snapshot, KEYPOINTS, [files[image] for image in needed])
    flat = [x for x, read in signatures.items() if np.frombuffer(read(), SIGNATURE)["may_be_page"]]
    pages = features_of(store, snapshot, PAGES, flat)
    drop_tables(store, PAGES.name)  # No legible page stays in a collection; its map lives on.
    # Where the bytes are right, they did not decode.
    lacking = [files[image] for image in needed if files[image] not in signatures]
    survey.unreadable.update(file.path for file in survey.intact(lacking))

    def item(image: int) -> _SignatureRecord:
        file = files[image]
        return _SignatureRecord(
            image, file.path, file.content, signatures[file](), pages.get(file, bytes)()
        )

    asking, done = [image for image in wanted if files[image] in signatures], 0
    work = partial(_verify_tasks, thorough)
    with local_pool(len(needed)) as pool:
        for start in range(0, len(asking), _TASKS_AT_ONCE):
            tasks = [
                [item(x) for x in (image, *wanted[image].tolist()) if files[x] in signatures]
                for image in asking[start : start + _TASKS_AT_ONCE]
            ]
            # What kills its worker has no outcome, so the next run tries it again.
            for batch, outcomes in map_batches(pool, work, tasks, crashed=lambda task: None):
                for task, outcome in zip(batch, outcomes, strict=True):
                    if not outcome.complete:
                        survey.intact([files[each.image] for each in task])  # notes the culprit
                    all_read = len(task) > len(wanted[outcome.image])
                    yield outcome._replace(complete=outcome.complete and all_read)
                store.progress("Verifying", done := done + len(batch), len(asking))


def _checked(path: str, content: str) -> str:
    """The path, if it still holds this content, by which its verdicts will be kept."""
    if content_hash(path) != content:
        raise ImageError("it has changed", path)
    return path


def _verify_tasks(thorough: bool, tasks: Sequence[Sequence[_SignatureRecord]]) -> list[Verified]:
    return [_verify_task(own, others, thorough) for own, *others in tasks]


def _verify_task(
    own: _SignatureRecord, others: Sequence[_SignatureRecord], thorough: bool
) -> Verified:
    signatures = np.frombuffer(b"".join(each.signature for each in (own, *others)), SIGNATURE)
    fits = find_transforms(signatures[0], signatures[1:], thorough=thorough) if others else {}
    if fits and own.page:
        differs = partial(page_thumbnails_differ, unpack_page_thumbnail(own.page))
        for other in [x for x in fits if others[x].page]:
            if differs(unpack_page_thumbnail(others[other].page), fits[other]):
                del fits[other]
    copies: dict[int, Finding] = {}
    if not fits:
        return Verified(own.image, copies, complete=True)
    try:
        subject = Subject(_checked(own.path, own.content))
        for other, transforms in fits.items():
            if finding := _finding(subject, own, others[other], transforms):
                copies[others[other].image] = finding
    except ImageError:
        return Verified(own.image, copies, complete=False)
    return Verified(own.image, copies, complete=True)


def _finding(
    subject: Subject,
    own: _SignatureRecord,
    other: _SignatureRecord,
    transforms: Sequence[Transform],
) -> Finding | None:
    subjects = subject, Subject(_checked(other.path, other.content))
    contents = own.content, other.content
    verdict = judge(*subjects, transforms)
    if verdict.kind == DIFFERENT:
        return None
    if verdict.original is None:
        return Finding(verdict.kind, None)
    if verdict.is_collage(*subjects):
        return Finding(COLLAGE, contents[1 - verdict.original])
    return Finding(verdict.kind, contents[verdict.original])
