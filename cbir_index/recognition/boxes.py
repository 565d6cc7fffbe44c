"""What taught boxes and masks say of where objects are: a linear correction to a figure's box."""

from collections.abc import Sequence

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats
from cbir_index.recognition.cells import cell_looks
from cbir_index.recognition.example import bounds
from cbir_index.recognition.looks import Lesson, Looks
from cbir_index.recognition.options import GRID
from cbir_index.records import Box

_FROM_CENTRE = np.abs(np.stack(np.divmod(np.arange(GRID**2), GRID)) - (GRID - 1) / 2) / (GRID / 2)
_BORDER = _FROM_CENTRE.max(axis=0) == _FROM_CENTRE.max()
_CENTRALITY = np.exp(-0.7 * (_FROM_CENTRE**2).sum(axis=0))
_MAP_SIDE = 48
# Chosen on the `objects` photos.
_FEWEST_PICTURES = 10
_RIDGE = 2.0
_LEVEL = 0.45  # of the map's peak, from which it shows the object
_AGREEMENT = 0.6  # the IoU from which the figure's own box stands, since it is exact to the pixel


def fit_correction(lessons: Sequence[Lesson], pictures: Array) -> Floats:
    """Ridge regression from a cell's features to how much of it was taught. Empty for too few."""
    # All that was taught in a picture, so that one object is not learned as another's ground.
    taught: dict[int, tuple[Looks, Floats]] = {}
    for lesson, picture in zip(lessons, pictures.tolist(), strict=True):
        if lesson.outlined and not lesson.alone:
            _, covered = taught.get(picture, (None, lesson.places))
            taught[picture] = lesson.picture, np.maximum(covered, lesson.places)
    if len(taught) < _FEWEST_PICTURES:
        return np.zeros(0)
    features = np.vstack([_features(looks) for looks, _ in taught.values()])
    covered = np.concatenate([each for _, each in taught.values()])
    gram = features.T @ features + _RIDGE * np.eye(features.shape[1])
    return np.linalg.solve(gram, covered @ features)


def figure_box(looks: Looks, correction: Floats) -> Box:
    own = around(looks.boxes[:1])
    if not correction.size:
        return own
    shown = cv2.resize((_features(looks) @ correction).reshape(GRID, GRID), (_MAP_SIDE,) * 2)
    if shown.max() <= 0:
        return own
    learned = bounds(shown >= _LEVEL * shown.max(), *looks.size.tolist())
    return own if _overlap(own, learned) >= _AGREEMENT else learned


def around(boxes: Array) -> Box:
    left, top = boxes[:, :2].min(axis=0).tolist()
    right, bottom = (boxes[:, :2] + boxes[:, 2:]).max(axis=0).tolist()
    return left, top, right - left, bottom - top


def _features(looks: Looks) -> Floats:
    cells = cell_looks(looks.cells)
    unlike_border = np.linalg.norm(cells - cells[_BORDER].mean(axis=0), axis=1)
    start, length = looks.boxes[0].reshape(2, 2) * GRID / looks.size
    edges = np.arange(GRID)[:, None]
    across, down = (np.minimum(edges + 1, start + length) - np.maximum(edges, start)).clip(0).T
    in_box = np.outer(down, across).ravel()
    return np.column_stack([cells, unlike_border, in_box, _CENTRALITY, np.ones(GRID**2)])


def _overlap(first: Box, second: Box) -> float:
    boxes = np.array([first, second])
    sides = (boxes[:, :2] + boxes[:, 2:]).min(axis=0) - boxes[:, :2].max(axis=0)
    shared = sides.clip(0).prod()
    return float(shared / (boxes[:, 2:].prod(axis=1).sum() - shared))
