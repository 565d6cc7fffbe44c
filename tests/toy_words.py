"""A stand-in for SigLIP 2, which names the colors of a picture's two halves."""

import numpy as np
from PIL import Image

from cbir_index.arrays import unit_length
from cbir_index.extractors import words
from cbir_index.extractors.models import model

SUBJECTS = {"dog": (200, 0, 0), "cat": (0, 200, 0), "car": (0, 0, 200)}
PLACES = {"snow": (250, 250, 250), "beach": (250, 220, 0), "night": (0, 0, 0)}
COLORS = SUBJECTS | PLACES
AXES = dict(zip([*COLORS, "giraffe", "photo", "phrase", "wording"], np.eye(768), strict=False))
EACH = 4


class ToyTower:
    """As in the real one, pictures share one direction and phrases another."""

    def __init__(self, name):
        self.name, self.fingerprint = name, f"{name}-toy"

    def embed(self, images):
        return np.array([self._vector(image) for image in images], np.float32)

    def features(self, image):
        return self.embed([image])[0], None

    def _vector(self, image):
        halves = [
            min(COLORS, key=lambda name: abs(pixel - np.array(COLORS[name])).sum())
            for pixel in (image[-1, 0], image[-1, -1])
        ]
        own = np.random.default_rng(image[0, 0]).normal(0, 0.004, 768)
        return unit_length(0.7 * AXES["photo"] + 0.47 * sum(AXES[each] for each in halves) + own)


def toy_phrase(phrase):
    named = sum(AXES.get({"puppy": "dog"}.get(word, word), 0) for word in phrase.split())
    meaning = unit_length(named + 0.1 * ("puppy" in phrase) * AXES["wording"])
    return unit_length(AXES["phrase"] + 0.31 * meaning + 0.5 * np.roll(meaning, 20)).astype("f4")


def use_toy_model(monkeypatch):
    monkeypatch.setattr(model, "load_model", lambda name, *_: ToyTower(name))
    monkeypatch.setattr(words, "_phrase_vector", toy_phrase)
    monkeypatch.setattr(words, "_usual_phrase", lambda: 0.86 * AXES["phrase"])
    monkeypatch.setattr(words, "_wording_axes", lambda: AXES["phrase"][None])
    monkeypatch.setattr(words, "_categories", lambda: AXES["photo"][None])
    monkeypatch.setattr(words, "_usual_drawing", lambda: 0.7 * AXES["photo"])


def draw_toy_photos(folder):
    for number, (subject, place) in enumerate((a, b) for a in SUBJECTS for b in PLACES):
        (folder / f"{subject}-{place}").mkdir(parents=True)
        for copy in range(EACH):
            pixels = np.array([[COLORS[subject], COLORS[place]]], np.uint8).repeat(16, 1)
            pixels = pixels.repeat(24, 0)
            pixels[0, 0] = number, copy, 0
            Image.fromarray(pixels).save(folder / f"{subject}-{place}" / f"{copy}.png")
    return folder
