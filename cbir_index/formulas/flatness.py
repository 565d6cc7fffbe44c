"""Quick signs that a picture is a page or a drawing. They are about the same at any size."""

import cv2
import numpy as np

from cbir_index.arrays import Array, Pixels

PAPER = 150  # the darkest grey that passes for it


def may_be_page(pixels: Pixels) -> bool:
    """Whether it shows paper, an even ground, or a few exact colors."""
    tones = cv2.cvtColor(pixels[::5, ::5], cv2.COLOR_RGB2GRAY)
    usual = np.median(tones)
    on_paper = usual > PAPER and is_colorless(saturation_of(pixels))
    on_even_ground = np.mean(np.abs(tones - usual) < 4) > 0.5
    return bool(on_paper or on_even_ground) or has_few_colors(pixels[::3, ::3])


def saturation_of(pixels: Pixels) -> Array:
    step = 1 + max(pixels.shape) // 64
    red, green, blue = cv2.split(pixels[::step, ::step])
    return cv2.max(cv2.absdiff(red, green), cv2.absdiff(green, blue))


def is_colorless(saturation: Array) -> bool:
    """Whether it is grey, or tinted as little as paper is."""
    return bool(np.mean(saturation > 24) < 0.1)


def has_few_colors(pixels: Pixels, mask: Array | None = None) -> bool:
    counts = cv2.calcHist([pixels], [0, 1, 2], mask, [32] * 3, [0, 256] * 3).ravel()
    return bool(np.sort(counts[counts > 0])[-6:].sum() >= 0.85 * counts.sum())
