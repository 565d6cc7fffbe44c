"""Two images side by side: the verdict, and every distance."""

import numpy as np

from cbir_index.arrays import unit_length
from cbir_index.copies.matching.alignment import Transform
from cbir_index.copies.matching.subject import Subject
from cbir_index.copies.matching.verdict import examine
from cbir_index.copies.records import DIFFERENT, SAME_FILE, Comparison
from cbir_index.extractors.classic import FEATURES, HISTOGRAMS
from cbir_index.extractors.extractor import Item, describe_items
from cbir_index.extractors.paper import COLOR, COUNTS, EDGES, PAPER
from cbir_index.formulas.retrieval import aligned_agreement, color_distance, matched_agreement
from cbir_index.images.decode import load_picture
from cbir_index.media.source import ImageSource, content_hash


def compare_images(first: ImageSource, second: ImageSource) -> Comparison:
    subjects = Subject(first), Subject(second)
    verdict = examine(*subjects)
    if content_hash(first) == content_hash(second):
        verdict = verdict._replace(kind=SAME_FILE, reason="they have the same bytes", original=None)
    agreement, transform = verdict.agreement, verdict.transform
    mirrored, turn, scale = (None,) * 3 if transform is None else _geometry(transform, *subjects)
    both = describe_items([Item(load_picture(x)) for x in (first, second)], [PAPER, HISTOGRAMS])
    classic = unit_length(both[FEATURES].astype(float))
    return Comparison(
        verdict=verdict.kind,
        is_copy=verdict.kind != DIFFERENT,
        reason=verdict.reason,
        original=None if verdict.original is None else ("first", "second")[verdict.original],
        box=verdict.box(*subjects),
        correlation=agreement.correlation if agreement else None,
        changed=agreement.changed if agreement else None,
        mirrored=mirrored,
        turn=turn,
        scale=scale,
        shape_agreement=float(matched_agreement(*both[COUNTS])),
        aligned_shape_agreement=float(aligned_agreement(*both[EDGES])),
        color_distance=float(color_distance(*both[COLOR])),
        classic_similarity=float(classic[0] @ classic[1]),
    )


def _geometry(transform: Transform, first: Subject, second: Subject) -> tuple[bool, float, float]:
    """Whether the second is mirrored, its clockwise turn in degrees, and its enlargement."""
    matrix = np.diag(second.frame[2:]) @ transform[:2, :2] / first.frame[2:]
    determinant = float(np.linalg.det(matrix))
    turn = np.degrees(np.arctan2(-matrix[0, 1] + 0.0, matrix[1, 1]))
    return determinant < 0, round(float(turn), 1) + 0.0, round(abs(determinant) ** 0.5, 3)
