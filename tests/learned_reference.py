"""What the model tests share with tools/checks/models.py, which writes their reference outputs."""

from pathlib import Path

import numpy as np

from cbir_index.arrays import unit_length

REFERENCE_FILE = Path(__file__).parent / "extractors" / "learned_reference.npz"
# Agreement with timm and Transformers. All but `fast` are quantized, and the originals are not.
LEAST_COSINE = {"fast": 0.9999, "best": 0.97, "words-fast": 0.98, "words-best": 0.98, "text": 0.995}
LEAST_PATCH_COSINE = LEAST_COSINE | {"words-fast": 0.9, "words-best": 0.9}
PHRASES = [
    "dog on a beach",
    "a red t-shirt, size 42",
    "schneemänner im vorgarten",
    "海辺で遊ぶ子供たち",
    "समुद्र तट पर कुत्ता",
    "закат 🌅 𓃠 ꙮ",
]


def draw_picture():
    """A sun, a house and a striped field, in integer arithmetic so that it is the same anywhere."""
    y, x = np.mgrid[:170, :256]
    picture = np.stack([70 + y, 130 + y // 2, 245 - x // 8], axis=-1)
    field = y > 105 + abs(x - 150) // 9
    picture[field] = np.stack([50 + x * y % 23, 110 + (x + 3 * y) % 17 * 4, y // 4], axis=-1)[field]
    picture[(x - 205) ** 2 + (y - 35) ** 2 < 400] = 255, 220, 70
    picture[(abs(x - 80) < 34) & (abs(y - 108) < 28)] = 235, 225, 200
    picture[(abs(x - 80) < y - 38) & (y < 82)] = 165, 50, 35
    picture[(abs(abs(x - 80) - 17) < 7) & (abs(y - 102) < 9)] = 40, 50, 80
    return picture.astype(np.uint8)


def sample_patches(patches):
    """A few patches, chosen so that a transposed or mirrored grid gives others."""
    return patches[[0, 1, 3, -1], [-1, 2, 1, 0]]


def cosines(first, second):
    return (unit_length(first.astype(float)) * unit_length(second.astype(float))).sum(axis=-1)
