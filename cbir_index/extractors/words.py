"""Phrases and sketches as vectors that lie beside those of SigLIP 2's image tower."""

import functools
import threading
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from cbir_index.arrays import Floats, Pixels, unit_length
from cbir_index.errors import CbirError, UsageError
from cbir_index.extractors.learned import WORDS_PREFIX, ModelChoice, choose_model
from cbir_index.progress import Progress, no_progress

SIZES = ("fast", "best")
LOGIT_SCALE = 112.67  # the model's own, from a cosine to the log-odds of a match

_READING = threading.Lock()
_AROUND_WORDS = ".,;:!?¡¿…\"'“”„‘’«»()[]。、「」؟،।"
# Control codes and underscores part words; marks of byte order and direction are dropped.
_INVISIBLE = dict.fromkeys([*range(32), 127, ord("_"), ord("▁")], " ") | dict.fromkeys(
    map(ord, "\u00ad\u200b\u200e\u200f\ufeff"), ""
)
_COMMON_PHRASES = (
    *("a photo", "a person", "an animal", "food", "a building", "a landscape", "a car", "a flower"),
    *("people outdoors", "a child playing", "a room", "a street", "an object", "water and sky"),
    *("a woman sitting at a table", "a bird in a tree"),
)
_NOUNS = (
    "tree, house, shoe, lamp, window, door, road, cloud, flower, hat, box, fence, wall, floor, "
    "hand, face, shirt, bag, plate, rock, grass, water, sign, wheel, table, paper, toy, fish, "
    "bread, bridge, mountain, curtain, pillow, basket, tool, machine, leaf, animal, person, food, "
    "building"
)
_CATEGORIES = "person, people, animal, food, building, furniture, clothes"
# The same things in each wording, so that the rows differ in nothing else.
_WORDINGS = (
    "tree, house, shoe, lamp, flower, hat, fish, bridge",
    "a tree, a house, a shoe, a lamp, a flower, a hat, a fish, a bridge",
    "trees, houses, shoes, lamps, flowers, hats, fishes, bridges",
    "Baum, Haus, Schuh, Lampe, Blume, Mütze, Fisch, Brücke",
    "ein Baum, ein Haus, ein Schuh, eine Lampe, eine Blume, eine Mütze, ein Fisch, eine Brücke",
    "un arbre, une maison, une chaussure, une lampe, une fleur, un chapeau, un poisson, un pont",
    "un árbol, una casa, un zapato, una lámpara, una flor, un sombrero, un pez, un puente",
    "дерево, дом, ботинок, лампа, цветок, шляпа, рыба, мост",
    "大树, 房子, 鞋子, 台灯, 花朵, 帽子, 鱼, 桥",
)


def choose_words(size: str, progress: Progress = no_progress) -> ModelChoice:
    if size not in SIZES:
        raise UsageError(f"`words=` takes {', '.join(SIZES)} or none, not {size!r}")
    choice = choose_model(WORDS_PREFIX + size, progress)
    _usual_phrase()  # now, and not in the first search
    _categories()
    return choice


def bytes_to_download() -> int:
    """What adding words would still fetch."""
    from cbir_index.extractors.models import cache, recipes

    return cache.bytes_to_download(recipes.WORDS_TEXT)


def plain_phrase(text: str) -> str:
    """As the model was trained to read: in lower case, without the punctuation of sentences."""
    if not isinstance(text, str):
        raise UsageError(f"words are given as text, not as {type(text).__name__}")
    if any(unicodedata.category(letter) == "Cs" for letter in text):
        raise UsageError("the words hold bytes that are not UTF-8; check the terminal's encoding")
    letters = unicodedata.normalize("NFKC", text).lower().translate(_INVISIBLE)
    if not (phrase := " ".join(filter(None, (w.strip(_AROUND_WORDS) for w in letters.split())))):
        raise UsageError('the text is empty; say what to look for, such as "dog on a beach"')
    return phrase


def text_vectors(texts: Sequence[str]) -> Floats:
    """A unit row for each phrase."""
    phrases = [plain_phrase(text) for text in texts]
    with _READING:  # A phrase that another thread is at is not encoded twice.
        return np.stack([_phrase_vector(phrase) for phrase in phrases])


def read_ahead(texts: Sequence[str]) -> None:
    """Encode phrases on another core while this process is still starting. It downloads nothing."""
    from cbir_index.extractors.models import cache, extra, recipes

    def read() -> None:
        with suppress(CbirError):  # The search itself will meet it again, and report it.
            text_vectors(texts)

    if cache.is_built(recipes.WORDS_TEXT):
        extra.require("onnxruntime")
        threading.Thread(target=read).start()


@functools.lru_cache(maxsize=1024)
def _phrase_vector(phrase: str) -> Floats:
    from cbir_index.extractors.models.text import load_text_tower

    return load_text_tower().embed(phrase)


def distinctive_part(text_vector: Floats) -> Floats:
    """What sets a phrase apart. Most of each vector only says that it is a phrase."""
    return unit_length(text_vector - _usual_phrase())


def subject_of(text_vector: Floats) -> Floats:
    """What a phrase names, whatever its article, number or language. A sentence's is longer."""
    wording = _wording_axes()
    return text_vector - (wording @ text_vector) @ wording


def category_nearness(subject: Floats) -> float:
    """The cosine between a phrase's subject and the nearest broad category, such as "animal"."""
    return float((_categories() @ unit_length(subject)).max())


def sketch_vector(pixels: Pixels) -> Floats:
    """What a drawing shows, without its being a drawing.

    Both sizes of the tower share one space, so the larger reads the sketch for any collection.
    """
    from cbir_index.extractors.drawing import clean_drawing
    from cbir_index.extractors.models import recipes
    from cbir_index.extractors.models.model import load_model

    drawing = clean_drawing(pixels)
    return unit_length(load_model(recipes.WORDS_BEST.name).embed([drawing])[0] - _usual_drawing())


@functools.cache
def _usual_phrase() -> Floats:
    from cbir_index.extractors.models import cache, recipes

    return cache.remembered(
        recipes.fingerprint("usual-phrase", recipes.WORDS_TEXT.fingerprint, *_COMMON_PHRASES),
        lambda: text_vectors(_COMMON_PHRASES).mean(axis=0),
    )


@functools.cache
def _wording_axes() -> Floats:
    """Orthonormal rows that span the usual noun, and what each wording adds to a plain one."""
    from cbir_index.extractors.models import cache, recipes

    def compute() -> Floats:
        means = (text_vectors(each.split(", ")).mean(axis=0) for each in (_NOUNS, *_WORDINGS))
        noun, plain, *others = means
        return np.linalg.qr(np.column_stack([noun, *(each - plain for each in others)]))[0].T

    name = recipes.fingerprint("wordings", recipes.WORDS_TEXT.fingerprint, _NOUNS, *_WORDINGS)
    return cache.remembered(name, compute).reshape(len(_WORDINGS), -1)


@functools.cache
def _categories() -> Floats:
    from cbir_index.extractors.models import cache, recipes

    names = _CATEGORIES.split(", ")
    name = recipes.fingerprint("categories", recipes.WORDS_TEXT.fingerprint, *names)
    vectors = cache.remembered(name, lambda: text_vectors(names)).reshape(len(names), -1)
    return unit_length(np.array([*map(subject_of, vectors)]))


@functools.cache
def _usual_drawing() -> Floats:
    from cbir_index.extractors import drawing
    from cbir_index.extractors.models import cache, recipes
    from cbir_index.extractors.models.model import load_model

    return cache.remembered(
        recipes.fingerprint("usual-drawing", recipes.WORDS_BEST.fingerprint, drawing.REVISION),
        lambda: load_model(recipes.WORDS_BEST.name).embed(drawing.doodles()).mean(axis=0),
    )
