"""Foreground segmentation: where in a picture its objects are, whatever their labels.

Tiles that differ from the picture's border are taken for the foreground. No example has a say in
that, so a picture's regions are described once.
"""

import cv2
import numpy as np

from cbir_index.arrays import Floats, Mask
from cbir_index.extractors.region_features.appearance import Appearance
from cbir_index.extractors.region_features.histograms import weighting
from cbir_index.extractors.region_features.masks import border_and_centrality, coverage

_TILES = 12
_BORDER, _CENTRALITY = border_and_centrality(_TILES)

# The rest were chosen on the `objects` photos.
# A tile's distance from the background is that to its 3rd to 8th nearest border tiles, so that an
# object which touches the border in a place or two does not become background.
_NEAREST_BORDER = slice(2, 8)
_CONTRAST_WEIGHTS = weighting(
    color=2, lightness=1, red_green=1, yellow_blue=1, tint_by_strength=2, gradient_1=1, gradient_2=1
)
_MODEL_CONTRAST = 2.0
_LEAST_CONTRAST = 0.1  # below it nothing stands out, and the whole frame is the foreground
# Of a map's peak, from which a pixel is foreground.
_LEVEL_ALONE, _LEVEL_BESIDE_MODEL = 0.33, 0.44
_LEAST_PART = 0.15  # of the largest part's area
_MAX_PARTS = 4


class Saliency:
    """How much each of a picture's 12 × 12 tiles stands out from its border."""

    def __init__(self, picture: Appearance) -> None:
        self._colors = picture.codes.planes["color"]
        histograms, features = picture.codes.grid(_TILES), picture.patches.grid(_TILES)
        contrast = _contrast(np.sqrt(histograms * _CONTRAST_WEIGHTS))
        self.plain = bool(contrast.max() < _LEAST_CONTRAST)
        contrast = (contrast + _MODEL_CONTRAST * _contrast(features)) * _CENTRALITY
        self._saliency = np.clip(contrast / max(contrast.max(), _LEAST_CONTRAST), 1e-3, 1)
        self._level = _LEVEL_BESIDE_MODEL if features.size else _LEVEL_ALONE

    def foreground(self, *, within: Mask | None = None) -> Mask:
        """The foreground as a mask of half the picture's size. It is never empty."""
        height, width = self._colors.shape
        allowed = np.ones((height, width), bool)
        if within is not None:
            covered = coverage(within, height, width)
            allowed = covered >= covered.max() / 2
        if self.plain:
            return allowed
        coarse = cv2.resize(self._saliency.reshape(_TILES, _TILES), (width, height)) * allowed
        coarse = coarse / coarse.max()
        # Colors that occur mostly inside the coarse foreground draw its outline to the pixel.
        colors = self._colors.ravel()
        inside = np.bincount(colors, (coarse >= self._level).ravel()) / (np.bincount(colors) + 1)
        by_color = cv2.blur(inside.astype(np.float32).take(self._colors), (3, 3))
        fine = (coarse + by_color) * allowed
        return fine >= self._level * fine.max()


def large_parts(foreground: Mask) -> list[Mask]:
    """The foreground's separate pieces without the specks, largest first."""
    joined = cv2.dilate(foreground.view(np.uint8), np.ones((3, 3), np.uint8))
    count, pieces = cv2.connectedComponents(joined)
    areas = np.bincount(pieces[foreground], minlength=count)
    largest = np.argsort(-areas, kind="stable")[:_MAX_PARTS]
    return [foreground & (pieces == n) for n in largest if areas[n] >= _LEAST_PART * areas.max()]


def _contrast(features: Floats) -> Floats:
    squares = np.einsum("ij,ij->i", features, features)
    distances = squares[:, None] + squares[_BORDER] - 2 * (features @ features[_BORDER].T)
    away = np.sort(distances.clip(0))[:, _NEAREST_BORDER].mean(axis=1)
    return away - away.min()
