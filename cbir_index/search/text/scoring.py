"""How well each file's texts match a reading, and which of them do."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Ints, Mask
from cbir_index.search.text import english
from cbir_index.search.text.folding import is_unspaced, words_of
from cbir_index.search.text.matching import LONG_PART, RESPELLED, FoundLines, Matcher, PhraseMatch
from cbir_index.search.text.reading import Reading, without_loose_ends

_IN_A_ROW = 0.08  # what a text gains by having all the words as they were typed
_POSSESSIVE = re.compile(r"(?<=\w)['’]s$")
_MOST_WORDS = 30  # A longer text is a description, which only a picture can match.


class Word(NamedTuple):
    """A word that a text must have, or several that were typed as one, such as "IMG_0042"."""

    token: int  # its place among the typed ones
    match: PhraseMatch
    is_number: bool = False


class TextScores:
    """The texts' answer to a reading's phrases and quotations, with a value for each row."""

    def __init__(self, matcher: Matcher, reading: Reading, size: int) -> None:
        self._tokens = " ".join(reading.phrases).split()
        self.words = _words(matcher, self._tokens) if len(self._tokens) <= _MOST_WORDS else []
        self._quoted = [matcher.exact(words_of(each)) for each in reading.quoted]
        self._in_a_row = matcher.exact(words_of(" ".join(self._tokens)) if self.words[1:] else [])
        self._named = [matcher.exact(words_of(each.text)) for each in reading.filters]
        self._filters = reading.filters
        wanted = [each.match for each in self.words] if self._tokens else self._quoted
        self.strength: Floats = np.zeros(size, np.float32)  # 0 unless it has every word
        self.is_sure: Mask = np.zeros(size, bool)  # none is a short part, or misspelled
        if wanted:
            each = np.array([match.strength() for match in wanted])
            self.strength = (each.mean(axis=0) + each.min(axis=0)) / 2 * each.all(axis=0)
            self.strength += _IN_A_ROW * self._in_a_row.strength()
            self.is_sure = np.all([match.strength(LONG_PART) > 0 for match in wanted], axis=0)

    def of_people(self) -> list[Mask]:
        """For each word that plainly is somebody's name, the files whose texts have it."""
        return [
            each.match.named()
            for each in self.words
            if (typed := self._tokens[each.token])[0].isupper()
            and typed.lower() not in english.EVERYDAY_NAMES
            and any(_names_a_person(lines) for lines in each.match.found)
        ]

    def partial(self, among: Mask) -> Iterator[tuple[Mask, float, str]]:
        """Files that have the same few of the words, the most first: their share, and the rest."""
        if len(self.words) < 2:
            return
        named = [x.match.named() & (not x.is_number) for x in self.words[:_MOST_WORDS]]
        codes = sum(each.astype(np.int32) << at for at, each in enumerate(named))
        codes = codes * (among & (self.strength == 0))
        distinct, sizes = np.unique(codes[codes > 0], return_counts=True)
        for _, _, code in sorted(
            (-code.bit_count(), size, code)
            for code, size in zip(distinct.tolist(), sizes, strict=True)
        ):
            lacking = {x.token for at, x in enumerate(self.words) if not code >> at & 1}
            has = {each.token for each in self.words} - lacking
            rest = " ".join(x for at, x in enumerate(self._tokens) if at not in has)
            if has:
                yield codes == code, code.bit_count() / len(self.words), without_loose_ends(rest)

    def explain(self, files: Ints, size: int) -> Iterator[tuple[list[str], FoundLines | None, int]]:
        """For each file: the kinds of text that matched, and its best line with that line's key."""
        places = np.full(size, -1, np.int32)
        places[files] = np.arange(len(files))
        kinds: list[dict[str, None]] = [{} for _ in files]
        best: list[tuple[FoundLines | None, int]] = [(None, 0)] * len(files)
        # The rarest word tells best where to look.
        words = sorted(
            (x.match for x in self.words), key=lambda x: sum(len(y.keys) for y in x.found)
        )
        for match in (self._in_a_row, *self._quoted, *words, *self._named):
            for lines in sorted(match.found, key=lambda each: -each.strength):
                own = places[lines.files] >= 0
                if lines.quality < RESPELLED:  # A part counts only beside all other words.
                    own &= (self.strength[lines.files] > 0) & ~match.named()[lines.files]
                for place, key in zip(places[lines.files[own]], lines.keys[own], strict=True):
                    kinds[place][lines.texts.source.matched] = None
                    best[place] = best[place] if best[place][0] else (lines, int(key))
        for file, own_kinds, line in zip(files, kinds, best, strict=True):
            placed = any(x.files is not None and x.files[file] for x in self._filters)
            yield [*own_kinds, *["place"] * placed], *line


def _names_a_person(lines: FoundLines) -> bool:
    return lines.texts.source.matched == "person" and lines.quality > RESPELLED


def _words(matcher: Matcher, tokens: Sequence[str]) -> list[Word]:
    runs = [(at, run) for at, token in enumerate(tokens) for run in _runs(matcher, token)]
    runs = [x for x in runs if not english.STOP_WORDS.issuperset(x[1])] or runs
    matches = [matcher.loose(run) for _, run in runs]
    for at, ((_, first), (_, second)) in enumerate(pairwise(runs)):  # "ac dc" finds "ACDC"
        joined = matcher.exact(["".join(first + second)]).found
        for place in (at, at + 1):
            matches[place] = matches[place].plus([x._replace(quality=RESPELLED) for x in joined])
    return [
        Word(at, match, "".join(run).isdigit())
        for (at, run), match in zip(runs, matches, strict=True)
    ]


def _runs(matcher: Matcher, token: str) -> list[list[str]]:
    """A token's words: together if any text has them so, and else each by itself."""
    words = words_of(_POSSESSIVE.sub("", token))
    if len(words) > 1 and matcher.loose(words).found:
        return [words]
    groups = ((unspaced, [*run]) for unspaced, run in groupby(words, is_unspaced))
    return [x for unspaced, run in groups for x in ([run] if unspaced else [[y] for y in run])]
