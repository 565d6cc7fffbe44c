"""Reading what the user teaches: images with boxes or masks, and a folder for each label."""

import os
from collections.abc import Sequence, Sized
from typing import Any, NamedTuple

import numpy as np

from cbir_index.arguments import as_list
from cbir_index.errors import ImageError, NotFoundError, UsageError
from cbir_index.images.decode import load_picture
from cbir_index.media.find import scan_folders
from cbir_index.media.source import ImageSource, path_of
from cbir_index.progress import Progress, reporting
from cbir_index.recognition.examples.example import make_example
from cbir_index.recognition.examples.storage import StoredExample
from cbir_index.recognition.options import KINDS, check_choice, check_label
from cbir_index.records import Box
from cbir_index.reports import Skipped
from cbir_index.workers.pools import thread_map

_MASK_SUFFIX = ".mask.png"
_STEP = "Reading examples"


class _ExampleSource(NamedTuple):
    label: str
    image: ImageSource
    boxes: Sequence[Box] = ()
    mask: ImageSource | None = None

    def read(self, kind: str) -> list[StoredExample]:
        label, picture = check_label(self.label), load_picture(self.image)
        mask = None if self.mask is None else load_picture(self.mask)
        regions = [make_example(label, picture, box=each) for each in self.boxes]
        regions = regions or [make_example(label, picture, mask=mask)]
        return StoredExample.of(kind, regions, path_of(self.image))


def read_images(
    kind: str,
    label: str,
    images: Sequence[ImageSource],
    box: Box | Sequence[Box] | None,
    mask: ImageSource | None,
    progress: Progress,
) -> list[StoredExample]:
    check_choice("kind", kind, KINDS)
    if not images:
        raise UsageError(f"give at least one image that shows {label}")
    boxes = _as_boxes(box)
    if boxes and mask is not None:
        raise UsageError("give a box or a mask, not both")
    if isinstance(mask, np.ndarray) and mask.dtype == bool:
        mask = mask * np.uint8(255)
    if not boxes and mask is None:
        sources = _with_their_masks(label, images)
    else:
        sources = [_ExampleSource(label, image, boxes, mask) for image in images]
    read = reporting(
        thread_map(lambda each: each.read(kind), sources), _STEP, len(sources), progress
    )
    return [example for each in read for example in each]


def read_folder(
    kind: str, folder: str, avoid: str, progress: Progress
) -> tuple[list[StoredExample], list[Skipped]]:
    """The examples in a folder whose sub-folders are named for labels, and the files left out."""
    check_choice("kind", kind, KINDS)
    sources, skipped = _sources_in(folder, avoid)

    def attempt(source: _ExampleSource) -> list[StoredExample] | Skipped:
        try:
            return source.read(kind)
        except (ImageError, UsageError) as error:
            return Skipped(
                str(source.image), str(error).removeprefix(f"cannot read {source.image!s}: ")
            )

    outcomes = reporting(thread_map(attempt, sources), _STEP, len(sources), progress)
    skipped += [each for each in outcomes if isinstance(each, Skipped)]
    examples = [example for each in outcomes if isinstance(each, list) for example in each]
    if not examples:
        cause = f" ({skipped[0].path}: {skipped[0].reason})" if skipped else ""
        raise NotFoundError(f"{folder} holds no examples{cause}; give each label a sub-folder")
    return examples, skipped


def _as_boxes(box: Box | Sequence[Box] | None) -> list[Box]:
    """One box, several or none. `make_example` checks each."""
    given: list[Any] = as_list(box.tolist() if isinstance(box, np.ndarray) else box)
    return given if all(isinstance(each, Sized) for each in given) else [box]  # type: ignore[list-item]


def _with_their_masks(label: str, images: Sequence[ImageSource]) -> list[_ExampleSource]:
    """One source an image, except that a file NAME.mask.png among them masks the files NAME.*."""
    paths = [path_of(image) or "" for image in images]
    stems = {os.path.splitext(path)[0] for path in paths}
    masks = {_masked_stem(path): path for path in paths if _masked_stem(path) in stems}
    return [
        _ExampleSource(label, image, mask=masks.get(os.path.splitext(path)[0]))
        for image, path in zip(images, paths, strict=True)
        if _masked_stem(path) not in masks
    ]


def _sources_in(folder: str, avoid: str) -> tuple[list[_ExampleSource], list[Skipped]]:
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError as error:
        cause = str(error.strerror).lower()
        raise NotFoundError(f"cannot read the folder {folder}: {cause}") from error
    whole = scan_folders([folder], avoid=avoid)
    sources, skipped = [], [Skipped(*each) for each in whole.unseen.items()]
    for name in names:
        path = os.path.join(folder, name)
        if path in whole.files:
            skipped.append(Skipped(path, "not in a sub-folder named for its label"))
        inside = os.path.join(os.path.realpath(path), "")
        for source in _with_their_masks(name, [f for f in whole.files if f.startswith(inside)]):
            if _masked_stem(str(source.image)) is None:
                sources.append(source)
            else:
                skipped.append(Skipped(str(source.image), "a mask without an image"))
    return sources, skipped


def _masked_stem(path: str) -> str | None:
    return path[: -len(_MASK_SUFFIX)] if path.lower().endswith(_MASK_SUFFIX) else None
