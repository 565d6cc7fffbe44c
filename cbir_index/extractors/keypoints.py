"""Keypoint signatures, by which copies are matched, as an on-demand extractor."""

from collections.abc import Sequence

import numpy as np

from cbir_index.extractors.extractor import Columns, Extractor, Item


def _describe(items: Sequence[Item]) -> Columns:
    from cbir_index.formulas.keypoint_signature import keypoint_signature

    packed = [keypoint_signature(item.pixels).tobytes() for item in items]
    return {KEYPOINTS.name: np.array(packed, object)}


KEYPOINTS = Extractor("keypoints", 1, ("keypoints",), _describe, on_demand=True)
