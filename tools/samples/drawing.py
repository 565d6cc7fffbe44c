"""Draw the sample pictures in data/. The tests draw theirs with `draw` too.

Usage: python -m tools.samples.drawing
"""

import zlib
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

WIDTH, HEIGHT = 720, 480  # drawn at this size, and then shrunk


class Canvas:
    def __init__(self, rng):
        self.rng = rng
        self.pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)

    def between(self, low, high):
        return int(self.rng.integers(low, high))

    def near(self, color, spread=18):
        return np.clip(np.add(color, self.rng.normal(0, spread, 3) / 2), 0, 255).tolist()

    def any_of(self, *colors):
        return self.near(colors[self.between(0, len(colors))])

    def fade(self, top, bottom, start=0, stop=HEIGHT):
        ramp = np.linspace(self.near(top), self.near(bottom), stop - start)
        self.pixels[start:stop] = ramp[:, None]

    def polygon(self, points, color):
        cv2.fillPoly(self.pixels, [np.array(points, np.int32)], color, cv2.LINE_AA)

    def oval(self, x, y, across, down, color, angle=0):
        centre, axes = (int(x), int(y)), (int(across), int(down))
        cv2.ellipse(self.pixels, centre, axes, angle, 0, 360, color, -1, cv2.LINE_AA)

    def line(self, x, y, to_x, to_y, color, width=2):
        cv2.line(self.pixels, (int(x), int(y)), (int(to_x), int(to_y)), color, width, cv2.LINE_AA)

    def ridge(self, height, roughness, color, points=9):
        xs = np.linspace(0, WIDTH, points)
        ys = height + self.rng.normal(0, roughness, points)
        self.polygon([(0, HEIGHT), *zip(xs, ys, strict=True), (WIDTH, HEIGHT)], self.near(color))

    def clouds(self, count, lowest):
        for _ in range(count):
            x, y = self.between(0, WIDTH), self.between(20, lowest)
            for _ in range(6):
                spot = x + self.between(-55, 55), y + self.between(-10, 10)
                self.oval(*spot, self.between(22, 48), self.between(10, 20), (246, 249, 253))

    def ripples(self, top, bottom, color):
        for _ in range(110):
            x, y = self.between(-40, WIDTH), self.between(top + 3, bottom)
            self.line(x, y, x + self.between(15, 70), y, self.near(color))


def beach(canvas):
    horizon, shore = canvas.between(150, 220), canvas.between(310, 360)
    canvas.fade((84, 160, 232), (196, 226, 248), stop=horizon)
    canvas.clouds(canvas.between(2, 5), horizon - 40)
    canvas.fade((24, 118, 176), (72, 196, 200), start=horizon)
    canvas.ripples(horizon, shore, (170, 222, 232))
    canvas.ridge(shore, 7, (236, 214, 164))
    for _ in range(canvas.between(2, 5)):
        x, y = canvas.between(60, WIDTH - 60), canvas.between(shore + 50, HEIGHT - 10)
        canvas.line(x, y, x, y - 90, (110, 84, 60), 4)
        shade = canvas.any_of((226, 70, 64), (250, 170, 40), (60, 110, 200))
        canvas.polygon(
            [(x - 62, y - 72), (x - 30, y - 102), (x + 30, y - 102), (x + 62, y - 72)], shade
        )


def forest(canvas):
    canvas.fade((176, 212, 214), (226, 236, 206))
    for depth, green in enumerate([(128, 168, 140), (74, 130, 92), (34, 88, 58)]):
        ground = 250 + 85 * depth + canvas.between(-20, 20)
        canvas.ridge(ground, 10, green)
        for _ in range(canvas.between(9, 15)):
            x, size = canvas.between(0, WIDTH), canvas.between(24, 42) + 9 * depth
            color = canvas.near(np.multiply(green, 0.82))
            for tier in range(4):
                y, half = ground + 25 - tier * size * 0.8, size * (1 - tier / 5)
                canvas.polygon([(x - half, y), (x, y - 1.5 * size), (x + half, y)], color)


def sunset(canvas):
    horizon = canvas.between(280, 350)
    canvas.fade((92, 52, 128), (255, 150, 70), stop=horizon)
    radius = canvas.between(35, 70)
    canvas.oval(
        canvas.between(120, 600), horizon - canvas.between(10, 90), radius, radius, (255, 228, 140)
    )
    canvas.fade((206, 96, 84), (54, 34, 86), start=horizon)
    canvas.ripples(horizon, HEIGHT, (250, 166, 104))
    for _ in range(canvas.between(1, 4)):
        x, y, size = (
            canvas.between(50, 670),
            horizon + canvas.between(15, 90),
            canvas.between(22, 46),
        )
        dark = (34, 22, 48)
        canvas.polygon(
            [(x - size, y), (x + size, y), (x + size / 2, y + 14), (x - size / 2, y + 14)], dark
        )
        canvas.polygon([(x - size / 2, y - 5), (x, y - 2.4 * size), (x + size * 0.8, y - 5)], dark)


def city(canvas):
    canvas.fade((10, 14, 44), (52, 54, 110))
    canvas.oval(canvas.between(50, 670), canvas.between(40, 90), 24, 24, (240, 238, 214))
    for wall in [(38, 42, 78), (18, 20, 42)]:
        x = -canvas.between(0, 40)
        while x < WIDTH:
            width, top = canvas.between(55, 110), canvas.between(130, 360)
            canvas.polygon(
                [(x, HEIGHT), (x, top), (x + width, top), (x + width, HEIGHT)], canvas.near(wall, 8)
            )
            for left in range(max(x + 9, 0), x + width - 14, 18):
                for y in range(top + 12, HEIGHT, 24):
                    if canvas.rng.random() < 0.45:
                        canvas.pixels[y : y + 12, left : left + 9] = canvas.near((250, 212, 110))
            x += width + canvas.between(4, 40)


def mountains(canvas):
    canvas.fade((120, 168, 220), (226, 232, 242))
    canvas.clouds(canvas.between(1, 3), 110)
    for _ in range(canvas.between(4, 7)):
        x, top, half = canvas.between(0, WIDTH), canvas.between(70, 220), canvas.between(220, 330)
        cap = half * 90 / (HEIGHT - top)
        canvas.polygon(
            [(x - half, HEIGHT), (x, top), (x + half, HEIGHT)], canvas.near((122, 130, 152))
        )
        canvas.polygon(
            [(x, top), (x + half, HEIGHT), (x + half / 4, HEIGHT)], canvas.near((86, 94, 120))
        )
        hem = [(x + cap * step, top + 90 - canvas.between(0, 35)) for step in (0.5, 0, -0.5)]
        canvas.polygon([(x - cap, top + 90), (x, top), (x + cap, top + 90), *hem], (246, 248, 252))
    canvas.ridge(canvas.between(400, 440), 12, (104, 140, 92))


def flowers(canvas):
    canvas.fade((120, 176, 76), (44, 110, 48))
    for _ in range(420):
        x, y = canvas.between(0, WIDTH), canvas.between(0, HEIGHT + 40)
        canvas.line(x, y, x + canvas.between(-14, 14), y - 45, canvas.near((78, 146, 62), 36))
    for _ in range(canvas.between(9, 18)):
        x, y, size = canvas.between(20, 700), canvas.between(20, 460), canvas.between(13, 30)
        petal = canvas.any_of((236, 84, 130), (250, 250, 244), (222, 60, 56), (170, 110, 220))
        for angle in range(canvas.between(0, 45), 360, 45):
            spot = x + size * np.cos(np.radians(angle)), y + size * np.sin(np.radians(angle))
            canvas.oval(*spot, size * 0.8, size * 0.36, petal, angle)
        canvas.oval(x, y, size * 0.45, size * 0.45, (250, 204, 52))


SCENES = {each.__name__: each for each in (beach, city, flowers, forest, mountains, sunset)}


def draw(scene, seed, size=(360, 240)):
    """One picture of a scene, always the same for a seed."""
    canvas = Canvas(np.random.default_rng([zlib.crc32(scene.encode()), seed]))
    SCENES[scene](canvas)
    return Image.fromarray(cv2.resize(canvas.pixels, size, interpolation=cv2.INTER_AREA))


def draw_library(folder, each, size=(360, 240)):
    """A sub-folder for each scene, with `each` pictures in it."""
    for scene in SCENES:
        (folder / scene).mkdir(parents=True, exist_ok=True)
        for seed in range(1, each + 1):
            draw(scene, seed, size).save(folder / scene / f"{scene}-{seed}.jpg", quality=85)


if __name__ == "__main__":
    data = Path(__file__).parents[2] / "data"
    draw_library(data / "samples", 8)
    draw("sunset", 100).save(data / "query.jpg", quality=85)
