"""Box regression: a linear correction to the foreground's box, from taught boxes and masks."""

from collections.abc import Sequence

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats
from cbir_index.extractors.region_features.cells import cell_scales
from cbir_index.extractors.region_features.masks import border_and_centrality, bounds
from cbir_index.extractors.region_features.record import GRID, RegionFeatures
from cbir_index.recognition.classifiers.training_set import ExampleFeatures
from cbir_index.records import Box

_BORDER, _CENTRALITY = border_and_centrality(GRID)
_MAP_SIDE = 48
# Chosen on the `objects` photos.
_FEWEST_PICTURES = 10
_RIDGE = 2.0
_LEVEL = 0.45  # of the map's peak, from which it shows the object
_AGREEMENT = 0.6  # the IoU from which the foreground's own box stands, being exact to the pixel


def fit_correction(examples: Sequence[ExampleFeatures], pictures: Array) -> Floats:
    """Ridge regression from a cell's features to how much of it was taught. Empty for too few."""
    # All that was taught in a picture, so that one object is not learned as another's background.
    taught: dict[int, tuple[RegionFeatures, Floats]] = {}
    for example, picture in zip(examples, pictures.tolist(), strict=True):
        if example.outlined and not example.alone:
            _, covered = taught.get(picture, (None, example.places))
            taught[picture] = example.picture, np.maximum(covered, example.places)
    if len(taught) < _FEWEST_PICTURES:
        return np.zeros(0)
    predictors = np.vstack([_predictors(features) for features, _ in taught.values()])
    covered = np.concatenate([each for _, each in taught.values()])
    gram = predictors.T @ predictors + _RIDGE * np.eye(predictors.shape[1])
    return np.linalg.solve(gram, covered @ predictors)


def foreground_box(features: RegionFeatures, correction: Floats) -> Box:
    own = around(features.boxes[:1])
    if not correction.size:
        return own
    shown = cv2.resize((_predictors(features) @ correction).reshape(GRID, GRID), (_MAP_SIDE,) * 2)
    if shown.max() <= 0:
        return own
    learned = bounds(shown >= _LEVEL * shown.max(), *features.size.tolist())
    return own if _iou(own, learned) >= _AGREEMENT else learned


def around(boxes: Array) -> Box:
    left, top = boxes[:, :2].min(axis=0).tolist()
    right, bottom = (boxes[:, :2] + boxes[:, 2:]).max(axis=0).tolist()
    return left, top, right - left, bottom - top


def _predictors(features: RegionFeatures) -> Floats:
    cells = features.cells * cell_scales(features.cells.shape[1])
    unlike_border = np.linalg.norm(cells - cells[_BORDER].mean(axis=0), axis=1)
    start, length = features.boxes[0].reshape(2, 2) * GRID / features.size
    edges = np.arange(GRID)[:, None]
    across, down = (np.minimum(edges + 1, start + length) - np.maximum(edges, start)).clip(0).T
    in_box = np.outer(down, across).ravel()
    return np.column_stack([cells, unlike_border, in_box, _CENTRALITY, np.ones(GRID**2)])


def _iou(first: Box, second: Box) -> float:
    boxes = np.array([first, second])
    sides = (boxes[:, :2] + boxes[:, 2:]).min(axis=0) - boxes[:, :2].max(axis=0)
    shared = sides.clip(0).prod()
    return float(shared / (boxes[:, 2:].prod(axis=1).sum() - shared))
