"""Pictures whose concepts and objects are known to the pixel."""

import cv2
import numpy as np

SKY, GRASS, SAND, MAGENTA = (100, 150, 230), (50, 140, 50), (220, 200, 140), (230, 30, 200)
THINGS = {"ball": (210, 30, 30), "crate": (240, 210, 30), "cone": (160, 40, 200)}


def surface(color, height=180, width=240, seed=0):
    noise = np.random.default_rng(seed).normal(0, 8, (height, width, 3))
    return np.clip(color + noise, 0, 255).astype(np.uint8)


def bands(*colors, seed=1):
    """Level bands of equal height."""
    return np.vstack([surface(each, 180 // len(colors), seed=seed) for each in colors])


def place(pixels, thing, x, y, radius):
    """Draw a thing into a picture, and return its mask."""
    mask = np.zeros(pixels.shape[:2], np.uint8)
    if thing == "ball":
        cv2.circle(mask, (x, y), radius, 1, -1)
    else:
        top = 0 if thing == "cone" else radius
        corners = [(-top, -radius), (top, -radius), (radius, radius), (-radius, radius)]
        cv2.fillConvexPoly(mask, np.add(corners, (x, y)), 1)
    pixels[mask > 0] = surface(THINGS[thing], *mask.shape, seed=x)[mask > 0]
    return mask > 0


def lawn_with(*things, seed=2):
    pixels = surface(GRASS, seed=seed)
    for thing in things:
        place(pixels, *thing)
    return pixels


def teach_scenery(collection, **options):
    for label, color in (("sky", SKY), ("grass", GRASS)):
        collection.teach("concept", label, surface(color), **options)


def teach_things(collection, **options):
    for thing in ("ball", "crate"):
        pixels = surface(GRASS)
        collection.teach("object", thing, pixels, mask=place(pixels, thing, 110, 90, 40), **options)
