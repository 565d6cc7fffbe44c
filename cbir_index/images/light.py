"""Pixels whose meaning is a gamma or the code points of ITU-T H.273, HDR among them, to sRGB."""

import numpy as np

from cbir_index.arrays import Array, Pixels
from cbir_index.media.decoders.base import ADOBE_PRIMARIES, HDR_TRANSFERS, Colors

_LINEAR = 8
_PQ, _HLG = HDR_TRANSFERS

# Linear light in BT.2020, Display P3 and Adobe RGB, to that in sRGB.
_TO_SRGB = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
    ADOBE_PRIMARIES: [[1.3984, -0.3984, 0], [0, 1, 0], [0, -0.0429, 1.0429]],
}
_BT2020_LUMINANCE = (0.2627, 0.6780, 0.0593)
_SRGB_LUMINANCE = (0.2126, 0.7152, 0.0722)
_WHITE_NITS = 203  # of paper white in HDR, by ITU-R BT.2408
_KNEE = 0.5  # Light below this share of white is kept, and highlights are pressed in above it.
_BRIGHTEST = 99.5  # a percentile, so that a few glints do not dim the whole


def needs_conversion(colors: Colors) -> bool:
    return bool(
        colors.gamma or colors.primaries in _TO_SRGB or colors.transfer in (_LINEAR, _PQ, _HLG)
    )


def relit(pixels: Pixels, colors: Colors) -> Pixels:
    light = _light(np.arange(256) / 255, colors).astype(np.float32)[pixels]
    if colors.transfer == _HLG:  # It codes the scene's light, which a display raises by 1.2.
        luminance = light @ np.array(_BT2020_LUMINANCE, np.float32)
        light *= 1000 / _WHITE_NITS * luminance[..., None] ** 0.2
    if colors.primaries in _TO_SRGB:
        light = light @ np.array(_TO_SRGB[colors.primaries], np.float32).T
    if colors.transfer in HDR_TRANSFERS:
        light = _with_highlights_pressed(light)
    light = light.clip(0, 1)
    coded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (255 * coded).round().astype(np.uint8)


def _light(signal: Array, colors: Colors) -> Array:
    """By the formulas of ITU-R BT.2100 and of sRGB. Paper white is 1, except in HLG."""
    if colors.transfer == _PQ:
        root = signal ** (32 / 2523)
        ratio = (root - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * root)
        return 10_000 / _WHITE_NITS * ratio ** (8192 / 1305)
    if colors.transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright)
    if colors.gamma or colors.transfer == _LINEAR:
        return signal ** (1 / (colors.gamma or 1))
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _with_highlights_pressed(light: Array) -> Array:
    """Reinhard's curve from the knee to the picture's own peak. One without highlights is kept."""
    brightest = (light @ np.array(_SRGB_LUMINANCE, np.float32))[..., None].clip(1e-6)
    if (peak := float(np.percentile(brightest, _BRIGHTEST))) <= 1:
        return light
    over, most = (brightest - _KNEE).clip(0) / (1 - _KNEE), (peak - _KNEE) / (1 - _KNEE)
    pressed = np.minimum(brightest, _KNEE) + (1 - _KNEE) * over * (1 + over / most**2) / (1 + over)
    return light * pressed / brightest
