"""Gemma's tokenizer, which SigLIP 2 uses: byte-pair encoding, with bytes for unknown letters.

SentencePiece takes 0.1 s to load this vocabulary, a fifth of a search from the shell. Here it is a
sorted table that is mapped, and a phrase touches a few of its pages.
"""

import bisect
import functools
import itertools
from pathlib import Path

import numpy as np

LENGTH = 64  # The tower always reads so many tokens, with the end token and the padding.
_PADDING, _END = 0, 1
_SPACE = "▁"


class Tokenizer:
    def __init__(self, path: Path) -> None:
        self._pieces = np.asarray(np.load(path, mmap_mode="r"))

    def split(self, text: str) -> list[int]:
        """The tokens of a text that has no runs of spaces, and whose markup is only text."""
        find = functools.cache(self._find)
        parts = list(text.replace(" ", _SPACE))
        while merges := [
            (-found[1], place)
            for place, (left, right) in enumerate(itertools.pairwise(parts))
            if (found := find(left + right))
        ]:
            _, place = min(merges)
            parts[place : place + 2] = [parts[place] + parts[place + 1]]
        spelled = (
            [part] if find(part) else map("<0x{:02X}>".format, part.encode()) for part in parts
        )
        return [found[0] for part in itertools.chain(*spelled) if (found := find(part))]

    def _find(self, piece: str) -> tuple[int, float] | None:
        """Its token and its score."""
        texts, wanted = self._pieces["text"], piece.encode()
        place = bisect.bisect_left(texts, wanted)  # NumPy's own search would copy the table.
        if place == len(texts) or texts[place] != wanted:
            return None
        return self._pieces[place].item()[1:]


def padded(tokens: list[int]) -> list[int]:
    return [*tokens, _END] + [_PADDING] * (LENGTH - len(tokens) - 1)
