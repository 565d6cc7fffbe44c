"""Verifying many pairs on all cores. Each image is sketched once, into a shared file."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.copies.alignment import Placement
from cbir_index.copies.files import File, Survey
from cbir_index.copies.keypoints import SKETCH, draw_sketch
from cbir_index.copies.placing import place
from cbir_index.copies.records import COLLAGE, DIFFERENT
from cbir_index.copies.subject import Subject, may_be_page
from cbir_index.copies.tables import Finding
from cbir_index.copies.verdict import judge
from cbir_index.copies.writing import differ_at_a_glance, pack_glance, unpack_glance
from cbir_index.errors import ImageError
from cbir_index.images.decode import load_picture
from cbir_index.media.source import content_hash
from cbir_index.progress import Progress
from cbir_index.store.files import storage_errors
from cbir_index.workers.pools import local_pool, map_batches


class Outcome(NamedTuple):
    """Images are positions in the list of files."""

    image: int
    copies: dict[int, Finding]
    complete: bool  # whether every file could be read


class _Item(NamedTuple):
    image: int
    path: str
    content: str
    start: int = 0  # of its record in the shared file: a sketch, and for a page a glance
    length: int = 0


def verify(
    files: Sequence[File],
    wanted: Mapping[int, Ints],
    survey: Survey,
    progress: Progress,
    *,
    thorough: bool = False,
) -> Iterator[Outcome]:
    """Compare each image in `wanted` with its partners there."""
    yield from (Outcome(image, {}, True) for image, others in wanted.items() if not len(others))
    wanted = {image: others for image, others in wanted.items() if len(others)}
    if not wanted:
        return
    needed = np.unique(np.concatenate([list(wanted), *wanted.values()])).tolist()
    with (
        storage_errors(tempfile.gettempdir()),
        tempfile.TemporaryDirectory(prefix="cbir-sketches-") as scratch,
        local_pool(len(needed)) as pool,
    ):
        shared, done = os.path.join(scratch, "sketches"), 0
        items = [_Item(image, files[image].path, files[image].content) for image in needed]
        read: dict[int, _Item] = {}
        with open(shared, "wb") as file:
            for part, records in map_batches(pool, _sketch_files, items, crashed=_pass_over):
                for item, record in records.items():
                    read[item.image] = item._replace(start=file.tell(), length=len(record))
                    file.write(record)
                progress("Reading", done := done + len(part), len(needed))
        for image in set(needed) - read.keys():
            if survey.is_intact(files[image]):
                survey.unreadable.add(files[image].path)

        tasks = [
            [read[each] for each in (image, *others.tolist()) if each in read]
            for image, others in wanted.items()
            if image in read
        ]
        work, done = partial(_verify_tasks, shared, thorough), 0
        for batch, outcomes in map_batches(pool, work, tasks, crashed=_pass_over):
            for task, outcome in zip(batch, outcomes, strict=True):
                all_read = len(task) > len(wanted[outcome.image])
                yield outcome._replace(complete=outcome.complete and all_read)
            progress("Verifying", done := done + len(batch), len(tasks))


def _pass_over(item: object) -> None:
    """What kills its worker has no outcome, so the next run tries it again."""


def _sketch_files(items: Sequence[_Item]) -> dict[_Item, bytes]:
    """Verdicts are kept by content, so a file that holds other bytes now gets no sketch."""
    records = {}
    for item in items:
        with suppress(ImageError):
            if content_hash(item.path) == item.content:
                pixels = load_picture(item.path).pixels
                records[item] = draw_sketch(pixels).tobytes()
                if may_be_page(pixels) and (subject := Subject(item.path)).is_page:
                    records[item] += pack_glance(subject.legible)
    return records


def _verify_tasks(shared: str, thorough: bool, tasks: Sequence[Sequence[_Item]]) -> list[Outcome]:
    """A task is the image that asks, and then its partners."""
    with open(shared, "rb", buffering=0) as file:

        def read(item: _Item) -> bytes:
            file.seek(item.start)
            return file.read(item.length)

        return [_verify_task(task, list(map(read, task)), thorough) for task in tasks]


def _verify_task(task: Sequence[_Item], records: Sequence[bytes], thorough: bool) -> Outcome:
    sketches = np.frombuffer(b"".join(each[: SKETCH.itemsize] for each in records), SKETCH)
    placed = place(sketches[0], sketches[1:], thorough=thorough) if len(task) > 1 else {}
    if placed and (glance := records[0][SKETCH.itemsize :]):
        page = unpack_glance(glance)
        for other in list(placed):
            glance = records[1 + other][SKETCH.itemsize :]
            if glance and differ_at_a_glance(page, unpack_glance(glance), placed[other]):
                del placed[other]
    copies: dict[int, Finding] = {}
    if not placed:
        return Outcome(task[0].image, copies, complete=True)
    try:
        subject = Subject(task[0].path)
        for other, placements in placed.items():
            if finding := _finding(subject, task[0], task[1 + other], placements):
                copies[task[1 + other].image] = finding
    except ImageError:
        return Outcome(task[0].image, copies, complete=False)
    return Outcome(task[0].image, copies, complete=True)


def _finding(
    subject: Subject, own: _Item, other: _Item, placements: Sequence[Placement]
) -> Finding | None:
    subjects, contents = (subject, Subject(other.path)), (own.content, other.content)
    verdict = judge(*subjects, placements)
    if verdict.kind == DIFFERENT:
        return None
    if verdict.original is None:
        return Finding(verdict.kind, None)
    if verdict.is_collage(*subjects):
        return Finding(COLLAGE, contents[1 - verdict.original])
    return Finding(verdict.kind, contents[verdict.original])
