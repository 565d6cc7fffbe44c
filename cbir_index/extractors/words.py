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
# A plain word such as "dog" lies near the usual phrase, and fits its photos less closely than
# "saxophone" does. By that nearness, the cosines that part the right photos from the wrong, among
# Caltech's objects and Flickr's snapshots. They are the model's own logits of -4.6 and -7.8.
_PLAINNESS, _LIKELY_COSINES = (0.87, 0.91), (0.108, 0.08)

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


def choose_words(size: str, progress: Progress = no_progress) -> ModelChoice:
    if size not in SIZES:
        raise UsageError(f"`words=` takes {', '.join(SIZES)} or none, not {size!r}")
    choice = choose_model(WORDS_PREFIX + size, progress)
    _usual_phrase()  # now, and not in the first search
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


def likely_cosine(text_vector: Floats) -> float:
    """The cosine from which a photo probably shows what the phrase says."""
    plainness = text_vector @ unit_length(_usual_phrase())
    return float(np.interp(plainness, _PLAINNESS, _LIKELY_COSINES))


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
def _usual_drawing() -> Floats:
    from cbir_index.extractors import drawing
    from cbir_index.extractors.models import cache, recipes
    from cbir_index.extractors.models.model import load_model

    return cache.remembered(
        recipes.fingerprint("usual-drawing", recipes.WORDS_BEST.fingerprint, drawing.REVISION),
        lambda: load_model(recipes.WORDS_BEST.name).embed(drawing.doodles()).mean(axis=0),
    )
