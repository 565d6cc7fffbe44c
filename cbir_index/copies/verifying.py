"""Verifying many pairs on all cores. Each image is sketched once, into a shared file."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints
from cbir_index.copies.files import File, Survey
from cbir_index.copies.keypoints import SKETCH, draw_sketch
from cbir_index.copies.placing import place
from cbir_index.copies.records import DIFFERENT
from cbir_index.copies.subject import Subject
from cbir_index.copies.tables import Finding
from cbir_index.copies.verdict import judge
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


class _Task(NamedTuple):
    images: list[int]  # the one that asks, and then its partners
    paths: list[str]
    contents: list[str]
    slots: list[int]  # of their sketches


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
        tempfile.NamedTemporaryFile(prefix="cbir-sketches-") as file,
        local_pool(len(needed)) as pool,
    ):
        slots: dict[int, int] = {}
        items = [(image, files[image].path, files[image].content) for image in needed]
        read = 0
        for part, sketches in map_batches(pool, _sketch_files, items, crashed=_pass_over):
            for image, sketch in sketches.items():
                slots[image] = len(slots)
                file.write(sketch)
            progress("Reading", read := read + len(part), len(needed))
        file.flush()
        for image in set(needed) - slots.keys():
            if survey.is_intact(files[image]):
                survey.unreadable.add(files[image].path)

        tasks = []
        for image in filter(slots.__contains__, wanted):
            images = [image, *filter(slots.__contains__, wanted[image].tolist())]
            paths, contents = [files[x].path for x in images], [files[x].content for x in images]
            tasks.append(_Task(images, paths, contents, [slots[x] for x in images]))
        done = 0
        work = partial(_verify_tasks, file.name, thorough)
        for batch, outcomes in map_batches(pool, work, tasks, crashed=_pass_over):
            for task, outcome in zip(batch, outcomes, strict=True):
                all_read = len(task.images) > len(wanted[outcome.image])
                yield outcome._replace(complete=outcome.complete and all_read)
            progress("Verifying", done := done + len(batch), len(tasks))


def _pass_over(item: object) -> None:
    """What kills its worker has no outcome, so the next run tries it again."""


def _sketch_files(files: Sequence[tuple[int, str, str]]) -> dict[int, bytes]:
    """Verdicts are kept by content, so a file that holds other bytes now gets no sketch."""
    sketches = {}
    for image, path, content in files:
        with suppress(ImageError):
            if content_hash(path) == content:
                sketches[image] = draw_sketch(load_picture(path).pixels).tobytes()
    return sketches


def _verify_tasks(sketch_file: str, thorough: bool, tasks: Sequence[_Task]) -> list[Outcome]:
    with open(sketch_file, "rb") as file:
        return [_verify_task(task, _read(file.fileno(), task.slots), thorough) for task in tasks]


def _read(descriptor: int, slots: Sequence[int]) -> Array:
    size = SKETCH.itemsize
    return np.frombuffer(b"".join(os.pread(descriptor, size, size * x) for x in slots), SKETCH)


def _verify_task(task: _Task, sketches: Array, thorough: bool) -> Outcome:
    copies = {}
    try:
        if len(sketches) > 1 and (placed := place(sketches[0], sketches[1:], thorough=thorough)):
            subject = Subject(task.paths[0])
            for other, placements in placed.items():
                verdict = judge(subject, Subject(task.paths[1 + other]), placements)
                if verdict.kind != DIFFERENT:
                    contents = task.contents[0], task.contents[1 + other]
                    original = None if verdict.original is None else contents[verdict.original]
                    copies[task.images[1 + other]] = Finding(verdict.kind, original)
    except ImageError:
        return Outcome(task.images[0], copies, complete=False)
    return Outcome(task.images[0], copies, complete=True)
