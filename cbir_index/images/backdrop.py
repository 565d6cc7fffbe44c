"""What lies behind the transparent parts of a picture."""

import cv2
import numpy as np

from cbir_index.arrays import Pixels

_LIGHT = 224  # Ink whose every channel is brighter can hardly be seen on white.
_LEAST_CLEAR = 0.1  # Less transparency is a window's rounded corners, not the ground of a drawing.


def over_backdrop(values: Pixels) -> tuple[Pixels, Pixels | None]:
    """RGB or RGBA as RGB, and the opacity if any of it is transparent."""
    if values.shape[2] == 3:
        return values, None
    colors, opacity = values[..., :3], values[..., 3].copy()
    if opacity.min() == 255:
        return colors.copy(), None
    backdrop = 0 if _vanishes_on_white(colors, opacity) else 255
    alpha = opacity[..., None].astype(np.uint32)
    return ((colors * alpha + backdrop * (255 - alpha) + 127) // 255).astype(np.uint8), opacity


def _vanishes_on_white(colors: Pixels, opacity: Pixels) -> bool:
    """Whether the drawing is mostly light, and so is its outline."""
    if opacity.mean() > 255 * (1 - _LEAST_CLEAR):
        return False
    light = colors.min(axis=2) >= _LIGHT
    outline = cv2.morphologyEx(opacity, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    weights = opacity.astype(np.int64), outline.astype(np.int64) * opacity
    return all(2 * each[light].sum() > each.sum() for each in weights)
