"""Running SigLIP 2's text tower. It starts in a moment, for a process that asks it only once."""

import functools

import numpy as np

from cbir_index.arrays import Floats, unit_length
from cbir_index.errors import UsageError
from cbir_index.extractors.models.cache import cached_files
from cbir_index.extractors.models.recipes import WORDS_TEXT
from cbir_index.extractors.models.session import start_session
from cbir_index.extractors.models.tokenizer import LENGTH, Tokenizer, padded

_THREADS = 2
_MOST_LETTERS = 2000  # more than any text of `LENGTH` tokens has


class TextTower:
    def __init__(self) -> None:
        graph, _, table, pieces = cached_files(WORDS_TEXT)
        self.tokenizer = Tokenizer(pieces)
        self._table = np.load(table, mmap_mode="r")
        # Packing the weights would copy them all, and takes longer than it saves in a few runs.
        self._session = start_session(graph, _THREADS, disable_prepacking="1")

    def embed(self, text: str) -> Floats:
        """A unit vector, to be compared with those of the image tower."""
        if len(text) > _MOST_LETTERS or len(tokens := self.tokenizer.split(text)) >= LENGTH:
            raise UsageError(
                f'"{text[:30]}..." is too long; the model reads {LENGTH - 1} word pieces, which '
                "is about 50 English words, so shorten it"
            )
        rows = self._table[padded(tokens)]
        vectors = rows["levels"] * rows["step"][:, None]
        return unit_length(self._session.run(None, {"tokens": vectors[None]})[0].ravel())


@functools.cache
def load_text_tower() -> TextTower:
    return TextTower()
