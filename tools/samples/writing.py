"""Drawn screenshots with known words, for the benchmark and the tests of reading."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_SYLLABLES = [first + vowel for first in "bcdfghklmnprstvw" for vowel in "aeiou"]


def made_up_words(rng, count):
    """Words and codes that no language would help to guess."""
    words = ["".join(rng.choice(_SYLLABLES, rng.integers(2, 5))) for _ in range(count)]
    codes = [f"{word[:2].upper()}{rng.integers(1000, 99999)}" for word in words]
    return np.where(rng.random(count) < 0.15, codes, words).tolist()


def lettered(lines, size=(400, 200), letters=28, pitch=None, paper="white", ink="black"):
    """A picture with these lines, from the top left. `letters` is the font's size."""
    image = Image.new("RGB", size, paper)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(letters)
    for number, line in enumerate(lines):
        pen.text((20, 20 + number * (pitch or 2 * letters)), line, ink, font)
    return image


def screenshot(seed, size, letters, lines=15, words=4, dark=False):
    """A screen with lines spread over its height, and their words."""
    rng = np.random.default_rng(seed)
    text = [made_up_words(rng, words) for _ in range(lines)]
    colors = ((30, 30, 34), (200, 200, 205)) if dark else ((250, 250, 250), (40, 40, 40))
    image = lettered(map(" ".join, text), size, letters, (size[1] - 40) // lines, *colors)
    return image, [word for line in text for word in line]
