"""Which files have some typed words in their texts, and how well."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Ints, Mask
from cbir_index.search.text.folding import is_unspaced
from cbir_index.search.text.index import Texts
from cbir_index.search.text.source import PICTURE_TRUST, TextSource
from cbir_index.search.text.tables import LINE_BITS
from cbir_index.spaces.words import WORDS
from cbir_index.store.index.snapshot import Snapshot

# How well a word matches. Times its source's trust, only the first two reach `PICTURE_TRUST`.
WHOLE = 1.0
RESPELLED = 0.9  # its plural or singular, or with a separator more or less
LONG_PART = 0.65
MISSPELLED = 0.5
SHORT_PART = 0.3  # may well be chance, as "nice" in "Venice"
_SHORTEST_PART, _LONG_PART = 3, 5  # letters
_LONGEST_RESPELLED = 40


class FoundLines(NamedTuple):
    texts: Texts
    quality: float
    keys: Ints
    files: Ints  # the row of each line's file

    @property
    def strength(self) -> float:
        return self.quality * self.texts.source.trust


class PhraseMatch:
    """The lines that hold one word or phrase."""

    def __init__(self, size: int, found: list[FoundLines]) -> None:
        self._size, self.found = size, found

    def strength(self, least: float = 0, but: Collection[str] = ()) -> Floats:
        """For each row, trust times quality of its best line of at least this quality; or 0."""
        best = np.zeros(self._size, np.float32)
        for each in sorted(self.found, key=lambda lines: lines.strength):
            if each.quality >= least and each.texts.source.name not in but:
                best[each.files] = each.strength
        return best

    def plus(self, more: list[FoundLines]) -> "PhraseMatch":
        return PhraseMatch(self._size, self.found + more)

    def files(self) -> Mask:
        return self.strength() > 0

    def named(self, but: Collection[str] = ()) -> Mask:
        """The files that have it as whole words, in a text that is trusted more than a picture."""
        return self.strength(RESPELLED, but) >= PICTURE_TRUST


class Matcher:
    """Looks up folded words in every source."""

    def __init__(self, snapshot: Snapshot, sources: Sequence[Texts]) -> None:
        self._snapshot, self._sources = snapshot, [x for x in sources if x.source.trust]
        self._by_name = {each.source.name: each for each in sources}
        self._known: dict[tuple[str, bool], PhraseMatch] = {}

    def exact(self, words: Sequence[str]) -> PhraseMatch:
        """These very words, in a row."""
        return self._match(" ".join(words), loosely=False)

    def loose(self, words: Sequence[str]) -> PhraseMatch:
        """These words in a row, also in other spellings and as part of a longer word."""
        return self._match(" ".join(words), loosely=True)

    def labelled(self, source: TextSource, word: str) -> Mask:
        """The files to which one source gives this word."""
        files = np.zeros(self._snapshot.rows, bool)
        files[self._lines(self._by_name[source.name], [word]).files] = True
        return files

    def _lines(self, texts: Texts, phrases: Sequence[str], quality: float = WHOLE) -> FoundLines:
        keys, items = texts.lines_with(phrases), self._snapshot.items
        keys = keys[keys >> LINE_BITS < items.serial_count]  # The index may be ahead.
        rows = items.row_of_serial[keys >> LINE_BITS]
        return FoundLines(
            texts, quality, keys[rows >= 0], self._snapshot.file_rows(rows[rows >= 0])
        )

    def _match(self, phrase: str, *, loosely: bool) -> PhraseMatch:
        if (phrase, loosely) not in self._known:
            if loosely:
                found = self._match(phrase, loosely=False).found + [
                    self._lines(texts, phrases, quality)
                    for texts in self._sources
                    for quality, phrases in _spellings(texts, phrase)
                    if quality >= RESPELLED or not self._would_bury_pictures(texts, phrase)
                ]
            else:
                found = [self._lines(texts, [phrase]) for texts in self._sources if phrase]
            found = [each for each in found if len(each.keys)]
            self._known[phrase, loosely] = PhraseMatch(self._snapshot.rows, found)
        return self._known[phrase, loosely]

    def _would_bury_pictures(self, texts: Texts, phrase: str) -> bool:
        """Whether guesses would crowd out what pictures show, as a receipt's "card" does cars."""
        is_short = phrase.isalpha() and len(phrase) <= _SHORTEST_PART
        return is_short and texts.source.trust < PICTURE_TRUST and WORDS in self._snapshot.spaces


def _spellings(texts: Texts, phrase: str) -> Iterator[tuple[float, list[str]]]:
    word = phrase.replace(" ", "")
    if not word or is_unspaced(word) or len(word) > _LONGEST_RESPELLED:
        return
    yield RESPELLED, sorted({word, *_other_numbers(word), *_split_in_two(word)} - {phrase})
    if len(word) >= _SHORTEST_PART:
        parts = [each for each in texts.words_holding(word) if _is_part(word, each)]
        yield LONG_PART if len(word) >= _LONG_PART else SHORT_PART, parts
    if texts.source.misspellings:
        yield MISSPELLED, [*texts.source.misspellings(word, texts.words_holding)]


def _is_part(part: str, word: str) -> bool:
    """Letters count neither within a hash, nor if they are as few as "cat" within "vacation"."""
    if not part.isalpha():
        return part != word
    at_an_end = word.startswith(part) or word.endswith(part)
    return part != word and word.isalpha() and (len(part) > _SHORTEST_PART or at_an_end)


def _other_numbers(word: str) -> list[str]:
    """An English word's plural or singular, by the regular endings."""
    if len(word) < _SHORTEST_PART or not word.isalpha():
        return []
    endings = [("", "s"), ("y", "ies"), *((x, x + "es") for x in ("s", "x", "ch", "sh", "o"))]
    others = [
        word.removesuffix(old) + new
        for pair in endings
        for old, new in (pair, pair[::-1])
        if word.endswith(old)
    ]
    return [each for each in others if len(each) >= _SHORTEST_PART]


def _split_in_two(word: str) -> list[str]:
    return [f"{word[:at]} {word[at:]}" for at in range(2, len(word))] if word.isalpha() else []
