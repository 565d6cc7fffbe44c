"""The rules that decide whether two pictures are copies. docs/copies.md gives them in words."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from cbir_index.arrays import Pixels
from cbir_index.copies.matching.agreement import Agreement, measure
from cbir_index.copies.matching.alignment import (
    Transform,
    corners,
    is_among,
    is_whole,
    overlay,
    refine,
)
from cbir_index.copies.matching.captions import captioned
from cbir_index.copies.matching.capture_time import are_two_moments
from cbir_index.copies.matching.framing import framing
from cbir_index.copies.matching.geometric_verification import find_transforms_both_ways
from cbir_index.copies.matching.page_comparison import writing_differs
from cbir_index.copies.matching.seams import has_seams
from cbir_index.copies.matching.subject import Subject
from cbir_index.copies.records import CROP, DIFFERENT, EDITED_COPY
from cbir_index.images.decode import shrink
from cbir_index.records import Box

# The limits lie between the edits and the look-alikes of `tools.benchmarks.copies`.
_LEAST_CORRELATION, _IF_REFRAMED, _IF_CHANGED, _IF_REFRAMED_AND_RETONED = 0.75, 0.9, 0.94, 0.975
_LEAST_DETAIL = 300  # pixels' worth
# The share of detail that may change without a caption to explain it. Brightening clips some.
_SPECKS, _RETONED_SPECKS = 0.003, 0.012
_MOST_CHANGED = 0.6
_MOST_ENLARGED = 3.5  # A crop is seldom blown up more, where a collage often shrinks more.
_GREY, _MORE_CLIPPED = 3, 0.005  # levels of saturation, and a share of the color values
_SAME_SHAPE, _SAME_MEAN, _SAME_PEAK = 0.04, 3.5, 32  # of miniatures: a share, and grey levels


class Verdict(NamedTuple):
    kind: str
    reason: str
    original: int | None = None  # 0 for the first, 1 for the second
    transform: Transform | None = None
    agreement: Agreement | None = None

    def box(self, first: Subject, second: Subject) -> Box | None:
        """Where a crop lies in its original."""
        if self.kind != CROP or self.transform is None:
            return None
        onto = self.transform if self.original else np.linalg.inv(self.transform)
        x, y, *size = (second if self.original else first).frame
        outline = np.rint((corners(onto).clip(-0.5, 0.5) + 0.5) * size).astype(int)
        (left, top), (right, bottom) = outline.min(axis=0).tolist(), outline.max(axis=0).tolist()
        return x + left, y + top, right - left, bottom - top

    def is_collage(self, first: Subject, second: Subject) -> bool:
        """Whether the seeming crop is the source, which was pasted into the other picture."""
        if self.kind != CROP or self.transform is None:
            return False
        onto = self.transform if self.original else np.linalg.inv(self.transform)
        inner, outer = (first, second) if self.original else (second, first)
        area_there = abs(np.linalg.det(onto)) * math.prod(outer.frame[2:])
        finer = math.prod(inner.frame[2:]) > _MOST_ENLARGED**2 * area_there
        return finer or has_seams(outer.grey, onto)


def examine(first: Subject, second: Subject) -> Verdict:
    return judge(
        first, second, find_transforms_both_ways(first.signature, second.signature[None])[0]
    )


def judge(first: Subject, second: Subject, transforms: Sequence[Transform]) -> Verdict:
    """The verdict under the first transform that shows a copy, or else under the best."""
    if first.is_blank or second.is_blank:
        return Verdict(DIFFERENT, "a blank picture is a copy only of the same file")
    refusals: list[tuple[Agreement, Transform, Verdict]] = []
    for rough in transforms:
        transform = rough if is_whole(rough) else refine(first.grey, second.grey, rough)
        if (shared := overlay(first.grey, second.grey, transform)) is None:
            continue
        agreement = measure(shared)
        better = [x for fit, x, _ in refusals if fit.correlation >= agreement.correlation]
        if is_among(transform, better) and first.is_page:
            continue  # A rougher fit would only hide the writing that differs.
        verdict = _decide(first, second, transform, agreement)
        verdict = verdict._replace(transform=transform, agreement=agreement)
        if verdict.kind != DIFFERENT:
            return verdict
        refusals.append((agreement, transform, verdict))
    if not refusals:
        return Verdict(DIFFERENT, "no part of one fits the other")
    return min(refusals, key=lambda each: each[0].changed)[2]


def _decide(first: Subject, second: Subject, transform: Transform, agreement: Agreement) -> Verdict:
    if agreement.changed > _MOST_CHANGED:
        return Verdict(DIFFERENT, "their detail differs")
    if _shot_apart(first, second):
        return Verdict(DIFFERENT, "the camera took them at different times")
    convincing = agreement.detail >= _LEAST_DETAIL and agreement.correlation >= _LEAST_CORRELATION
    if not convincing or (first.is_icon and second.is_icon):
        if agreement.changed <= _SPECKS and _look_the_same(first, second, transform):
            return Verdict(EDITED_COPY, "they have little detail, and the same shapes and colors")
        return Verdict(DIFFERENT, "they share too little detail")
    frame = framing(first.grey, second.grey, transform)
    if frame.shifted:
        return Verdict(DIFFERENT, "each shows a part of the scene that the other lacks")
    if agreement.correlation < _needed_correlation(transform, agreement):
        return Verdict(DIFFERENT, "they may show one scene, but their detail is not the same")

    original = frame.original
    if first.is_page and second.is_page:
        shared = overlay(first.legible, second.legible, transform)
        if shared is None or writing_differs(shared) or measure(shared).changes.any():
            return Verdict(DIFFERENT, "they are pages, and some of the writing differs")
    elif _partly_changed(agreement):
        transparent = first.picture.alpha is not None and second.picture.alpha is not None
        if transparent or (edited := captioned(agreement)) is None:
            return Verdict(DIFFERENT, "a part differs, and it is not shaped like a caption")
        original = 1 - edited if original is None else original
    if frame.cropped:
        return Verdict(CROP, "one is a part of the other", original)
    if original is None:
        original = _richer(first, second, agreement)
    return Verdict(EDITED_COPY, "their detail agrees", original)


def _partly_changed(agreement: Agreement) -> bool:
    return agreement.changed > (_RETONED_SPECKS if agreement.retoned else _SPECKS)


def _needed_correlation(transform: Transform, agreement: Agreement) -> float:
    """The least correlation of copies, which rises with each sign of a second shot."""
    if not is_whole(transform) and agreement.retoned:
        return _IF_REFRAMED_AND_RETONED
    if _partly_changed(agreement):
        return _IF_CHANGED
    return _LEAST_CORRELATION if is_whole(transform) else _IF_REFRAMED


def _richer(first: Subject, second: Subject, agreement: Agreement) -> int | None:
    """The one that has the colors or tones that the other has lost, if either has."""
    greys = [each.saturation.max() < _GREY for each in (first, second)]
    if greys[0] != greys[1]:
        return greys.index(False)
    if agreement.retoned and abs(first.clipped - second.clipped) > _MORE_CLIPPED:
        richer, poorer = sorted((first, second), key=lambda each: each.clipped)
        if math.prod(richer.frame[2:]) >= math.prod(poorer.frame[2:]):  # Shrinking unclips too.
            return int(richer is second)
    return None


def _shot_apart(first: Subject, second: Subject) -> bool:
    """Whether the clock shows two shots. From a tripod, they differ less than compression does."""
    if not first.clock or not second.clock or not are_two_moments(first.clock, second.clock):
        return False
    return not np.array_equal(first.picture.pixels, second.picture.pixels)


def _look_the_same(first: Subject, second: Subject, transform: Transform) -> bool:
    """Whether they are whole, upright and in the same colors, for want of detail to go by."""
    aspects = [each.grey.shape[1] / each.grey.shape[0] for each in (first, second)]
    if not np.array_equal(transform, np.eye(3)) or abs(aspects[0] / aspects[1] - 1) > _SAME_SHAPE:
        return False
    with_alpha = first.picture.alpha is not None and second.picture.alpha is not None
    one, other = (_miniature(each, with_alpha) for each in (first, second))
    difference = cv2.absdiff(one, other)
    return bool(difference.mean() < _SAME_MEAN and difference.max() < _SAME_PEAK)


def _miniature(subject: Subject, with_alpha: bool) -> Pixels:
    pixels, alpha = subject.picture.pixels, subject.picture.alpha
    return shrink(
        np.dstack([pixels, alpha]) if with_alpha and alpha is not None else pixels, (12, 12)
    )
