"""Pages of text on one template, for the copy benchmark and tests."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

WORDS = ["the", "invoice", "total", "is", "due", "within", "thirty", "days", "of", "delivery"]


def page(seed, total="1,250.00", paper="white", ink="black"):
    """The seed picks the words."""
    rng, image = np.random.default_rng(seed), Image.new("RGB", (850, 1100), paper)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(17)
    pen.text((80, 50), "Northern Supplies Ltd", ink, ImageFont.load_default(40))
    for line in range(28):
        pen.text((80, 140 + 28 * line), " ".join(rng.choice(WORDS, 13))[:80], ink, font)
    pen.text((80, 980), f"Total {total}", ink, font)
    return image


def screen(code, ink=(170, 170, 174), size=13):
    """A phone's screen with black lines of text, and a code in small, faint print."""
    image = Image.new("RGB", (480, 960), (240, 240, 245))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(16)
    for line in range(12):
        pen.text((30, 60 + 60 * line), f"Setting number {line} of the app", "black", font)
    pen.text((330, 900), f"code {code}", ink, ImageFont.load_default(size))
    return image
