"""Verifying many pairs on all cores. Each image is described once, into a shared file."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.copies.files import File, Survey
from cbir_index.copies.matching.alignment import Transform
from cbir_index.copies.matching.geometric_verification import find_transforms
from cbir_index.copies.matching.keypoints import SIGNATURE, keypoint_signature
from cbir_index.copies.matching.page_comparison import (
    pack_page_thumbnail,
    page_thumbnails_differ,
    unpack_page_thumbnail,
)
from cbir_index.copies.matching.signature_cache import recall_signatures, remember_signatures
from cbir_index.copies.matching.subject import READING_SIDE, Subject, may_be_page
from cbir_index.copies.matching.verdict import judge
from cbir_index.copies.records import COLLAGE, DIFFERENT
from cbir_index.copies.tables import Finding
from cbir_index.errors import ImageError
from cbir_index.images.decode import load_picture
from cbir_index.media.source import content_hash
from cbir_index.store.files import storage_errors
from cbir_index.store.store import Store
from cbir_index.workers.pools import Pool, local_pool, map_batches


class Verified(NamedTuple):
    """Images are positions in the list of files."""

    image: int
    copies: dict[int, Finding]
    complete: bool  # whether every file could be read


class _Item(NamedTuple):
    image: int
    path: str
    content: str
    start: int  # of its record in the shared file: a signature, and for a page a thumbnail
    length: int


def verify(
    store: Store,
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
    with (
        storage_errors(tempfile.gettempdir()),
        tempfile.TemporaryDirectory(prefix="cbir-signatures-") as scratch,
        local_pool(len(needed)) as pool,
    ):
        shared, read = os.path.join(scratch, "signatures"), {}
        with open(shared, "wb") as file:
            for image, record in _records(store, pool, {files[x]: x for x in needed}):
                path, content = files[image][:2]
                read[image] = _Item(image, path, content, file.tell(), len(record))
                file.write(record)
        for image in set(needed) - read.keys():
            if survey.is_intact(files[image]):  # Its bytes are right, but did not decode.
                survey.unreadable.add(files[image].path)

        tasks = [
            [read[each] for each in (image, *others.tolist()) if each in read]
            for image, others in wanted.items()
            if image in read
        ]
        work, done = partial(_verify_tasks, shared, thorough), 0
        for batch, outcomes in map_batches(pool, work, tasks, crashed=_pass_over):
            for task, outcome in zip(batch, outcomes, strict=True):
                if not outcome.complete:
                    survey.intact([files[each.image] for each in task])  # notes the culprit
                all_read = len(task) > len(wanted[outcome.image])
                yield outcome._replace(complete=outcome.complete and all_read)
            store.progress("Verifying", done := done + len(batch), len(tasks))


def _pass_over(item: object) -> None:
    """What kills its worker has no outcome, so the next run tries it again."""


def _records(store: Store, pool: Pool, images: Mapping[File, int]) -> Iterator[tuple[int, bytes]]:
    unread = dict(images)
    yield from ((unread.pop(file), each) for file, each in recall_signatures(store.cache, images))
    done = 0
    for batch, records in map_batches(pool, _describe_files, list(unread), crashed=_pass_over):
        made = {file: record for file, record in zip(batch, records, strict=True) if record}
        remember_signatures(store.cache, made)
        yield from ((images[file], record) for file, record in made.items())
        store.progress("Reading", done := done + len(batch), len(unread))


def _describe_files(files: Sequence[File]) -> list[bytes | None]:
    return [_describe_file(file) for file in files]


def _describe_file(file: File) -> bytes | None:
    try:
        pixels = load_picture(_checked(file.path, file.content)).pixels
        record = keypoint_signature(pixels).tobytes()
        if may_be_page(pixels):
            legible = load_picture(file.path, side=READING_SIDE).pixels
            return record + (pack_page_thumbnail(legible) if Subject(legible).is_page else b"")
        return record
    except ImageError:
        return None


def _checked(path: str, content: str) -> str:
    """Verdicts are kept by content, so none may come from a file that holds other bytes now."""
    if content_hash(path) != content:
        raise ImageError("it has changed", path)
    return path


def _verify_tasks(shared: str, thorough: bool, tasks: Sequence[Sequence[_Item]]) -> list[Verified]:
    """A task is the image that asks, and then its partners."""
    with open(shared, "rb", buffering=0) as file:

        def read(item: _Item) -> bytes:
            file.seek(item.start)
            return file.read(item.length)

        return [_verify_task(task, list(map(read, task)), thorough) for task in tasks]


def _verify_task(task: Sequence[_Item], records: Sequence[bytes], thorough: bool) -> Verified:
    signatures = np.frombuffer(b"".join(each[: SIGNATURE.itemsize] for each in records), SIGNATURE)
    placed = (
        find_transforms(signatures[0], signatures[1:], thorough=thorough) if len(task) > 1 else {}
    )
    if placed and (thumbnail := records[0][SIGNATURE.itemsize :]):
        page = unpack_page_thumbnail(thumbnail)
        for other in list(placed):
            thumbnail = records[1 + other][SIGNATURE.itemsize :]
            if thumbnail and page_thumbnails_differ(
                page, unpack_page_thumbnail(thumbnail), placed[other]
            ):
                del placed[other]
    copies: dict[int, Finding] = {}
    if not placed:
        return Verified(task[0].image, copies, complete=True)
    try:
        subject = Subject(_checked(task[0].path, task[0].content))
        for other, transforms in placed.items():
            if finding := _finding(subject, task[0], task[1 + other], transforms):
                copies[task[1 + other].image] = finding
    except ImageError:
        return Verified(task[0].image, copies, complete=False)
    return Verified(task[0].image, copies, complete=True)


def _finding(
    subject: Subject, own: _Item, other: _Item, transforms: Sequence[Transform]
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
