"""Where in a picture its objects are, whatever their labels.

Tiles that differ from the picture's border are taken for the figure. No example has a say in that,
so a picture's regions are described once.
"""

import cv2
import numpy as np

from cbir_index.arrays import Floats, Mask
from cbir_index.recognition.appearance import Appearance
from cbir_index.recognition.example import coverage
from cbir_index.recognition.histograms import weighting
from cbir_index.recognition.kernel import distances

_TILES = 12
_ROWS, _COLUMNS = np.divmod(np.arange(_TILES**2), _TILES)
_FROM_CENTRE = np.abs(np.stack([_ROWS, _COLUMNS]) - (_TILES - 1) / 2) / (_TILES / 2)
_BORDER = _FROM_CENTRE.max(axis=0) == _FROM_CENTRE.max()
_CENTRALITY = np.exp(-0.7 * (_FROM_CENTRE**2).sum(axis=0)).astype(np.float32)
# A tile's distance from the ground is that to its 3rd to 8th nearest border tiles, so that an
# object which touches the border in a place or two does not become ground.
_NEAREST_BORDER = slice(2, 8)
_CONTRAST_WEIGHTS = weighting(
    color=2, lightness=1, red_green=1, yellow_blue=1, tint_by_strength=2, gradient_1=1, gradient_2=1
)
_MODEL_CONTRAST = 2.0
_LEAST_CONTRAST = 0.1  # below it nothing stands out, and the whole frame is the figure
# Of a map's peak, from which a pixel is figure. They gave the best boxes on the `objects` photos.
_LEVEL_ALONE, _LEVEL_BESIDE_MODEL = 0.33, 0.44
_LEAST_PART = 0.15  # of the largest part's area
_MAX_PARTS = 4


class Tiles:
    """A picture on a grid of 12 × 12 tiles, ready to be searched for its figure."""

    def __init__(self, picture: Appearance) -> None:
        self.picture = picture
        self._colors = picture.codes.planes["color"]
        histograms, features = picture.codes.grid(_TILES), picture.embedding.grid(_TILES)
        contrast = _contrast(np.sqrt(histograms * _CONTRAST_WEIGHTS))
        self.plain = bool(contrast.max() < _LEAST_CONTRAST)
        contrast = (contrast + _MODEL_CONTRAST * _contrast(features)) * _CENTRALITY
        self._salience = np.clip(contrast / max(contrast.max(), _LEAST_CONTRAST), 1e-3, 1)
        self._level = _LEVEL_BESIDE_MODEL if features.size else _LEVEL_ALONE

    def figure(self, *, within: Mask | None = None) -> Mask:
        """The figure as a mask of half the picture's size. It is never empty."""
        height, width = self._colors.shape
        allowed = np.ones((height, width), bool)
        if within is not None:
            covered = coverage(within, height, width)
            allowed = covered >= covered.max() / 2
        if self.plain:
            return allowed
        coarse = cv2.resize(self._salience.reshape(_TILES, _TILES), (width, height)) * allowed
        coarse /= coarse.max()
        # Colors that occur mostly inside the coarse figure draw its outline to the pixel.
        colors = self._colors.ravel()
        inside = np.bincount(colors, (coarse >= self._level).ravel()) / (np.bincount(colors) + 1)
        by_color = cv2.blur(inside.astype(np.float32).take(self._colors), (3, 3))
        fine = (coarse + by_color) * allowed
        return fine >= self._level * fine.max()


def large_parts(figure: Mask) -> list[Mask]:
    """The figure's separate pieces without the specks, largest first."""
    joined = cv2.dilate(figure.view(np.uint8), np.ones((3, 3), np.uint8))
    count, pieces = cv2.connectedComponents(joined)
    areas = np.bincount(pieces[figure], minlength=count)
    largest = np.argsort(-areas, kind="stable")[:_MAX_PARTS]
    return [figure & (pieces == n) for n in largest if areas[n] >= _LEAST_PART * areas.max()]


def _contrast(features: Floats) -> Floats:
    away = np.sort(distances(features, features[_BORDER]))[:, _NEAREST_BORDER].mean(axis=1)
    return away - away.min()
