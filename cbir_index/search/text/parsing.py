"""Typed words, split into what they name: places, dates, types, things to avoid, and the rest."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import Literal, NamedTuple

from cbir_index.arrays import Mask
from cbir_index.search.periods import Period, period_or_range
from cbir_index.search.text import english
from cbir_index.search.text.folding import words_of

_TOKEN = re.compile(r'(?<!\w)["“„«「]([^"“”«»「」]+)["”“»」]|\S+')
_LONGEST_DATE, _LONGEST_PLACE = 8, 4  # words
_MOST_TOKENS = 40  # Any after these are plain words.


class Token(NamedTuple):
    typed: str
    is_quoted: bool = False
    is_literal: bool = False  # The user has taken back what it was understood as.

    @property
    def plain(self) -> str:
        """In lower case and without punctuation, if it may mean more than itself."""
        return "" if self.is_quoted or self.is_literal else _bare(self.typed).lower()


class Part(NamedTuple):
    """Some tokens, and what they mean."""

    kind: Literal["place", "date", "type", "words", "quoted"]
    text: str  # as typed
    value: str = ""
    files: Mask | None = None  # of a place
    period: Period | None = None
    negation: str = ""  # what was typed before it, if that makes it something to avoid
    is_doubtful: bool = False  # whether it may as well be an everyday word


class Parser:
    """`photos_in` gives a place's usual name and its files, if the collection has any there."""

    def __init__(
        self,
        photos_in: Callable[[str], tuple[str, Mask] | None],
        today: date,
        literal: Sequence[str] = (),
    ) -> None:
        self._photos_in, self._today, self._literal = photos_in, today, literal

    def parts(self, text: str) -> list[Part]:
        """In their order. Each run of words that mean only themselves is one part."""
        tokens, at = self._tokens(text), 0
        parts: list[Part] = []
        while at < len(tokens):
            found = self._negated(tokens, at) or self._named(tokens, at) or _one(tokens, at)
            new, at = found
            if parts and {(x.kind, x.negation) for x in (parts[-1], *new)} == {("words", "")}:
                new = [Part("words", f"{parts.pop().text} {new[0].text}")]
            parts += new
        return parts

    def _tokens(self, text: str) -> list[Token]:
        tokens = [
            Token(found[1], is_quoted=True) if words_of(found[1] or "") else Token(found[0])
            for found in _TOKEN.finditer(text)
        ]
        plain = [each.plain for each in tokens]
        literal = {*range(_MOST_TOKENS, len(tokens))}
        for each in ",".join(self._literal).split(","):
            taken = [_bare(word).lower() for word in each.split()]
            starts = (at for at in range(len(plain)) if plain[at : at + len(taken)] == taken)
            literal.update(at + step for at in starts for step in range(len(taken)))
        return [each._replace(is_literal=at in literal) for at, each in enumerate(tokens)]

    def _negated(self, tokens: list[Token], at: int) -> tuple[list[Part], int] | None:
        """What follows "without", up to the next preposition, place or date. "No 5" is none."""
        if tokens[at].plain not in english.NEGATIONS or at + 1 == len(tokens):
            return None
        if tokens[at].plain == "no" and (
            tokens[at].typed[-1] == "." or tokens[at + 1].plain.isdigit()
        ):
            return None
        parts: list[Part] = []
        end = at
        while not parts or (end + 1 < len(tokens) and tokens[end].plain in english.CONJUNCTIONS):
            start = end + 1 + (tokens[end + 1].plain in english.NEGATIONS and end + 2 < len(tokens))
            found = self._named(tokens, start)
            if not found or found[0][0].is_doubtful:
                found = _one(tokens, start) if tokens[start].is_quoted else self._run(tokens, start)
            parts.append(found[0][0]._replace(negation=_joined(tokens[end:start])))
            end = found[1]
        return parts, end

    def _run(self, tokens: list[Token], start: int) -> tuple[list[Part], int]:
        enders = english.NEGATIONS | english.PREPOSITIONS | english.CONJUNCTIONS | {"with", "but"}
        end = start + 1
        while end < len(tokens) and not (
            tokens[end].plain in enders
            or tokens[end].is_quoted
            or tokens[end - 1].typed.endswith(",")
            or ((named := self._named(tokens, end)) and not named[0][0].is_doubtful)
        ):
            end += 1
        return [Part("words", _joined(tokens[start:end]))], end

    def _named(self, tokens: list[Token], at: int) -> tuple[list[Part], int] | None:
        """The longest date, type or place that begins here, or after a preposition here."""
        starts = [at]
        if tokens[at].plain in english.PREPOSITIONS and at + 1 < len(tokens):
            starts += [at + 1, at + 2] if tokens[at + 1].plain == "the" else [at + 1]
        for start in starts:
            for end in _ends(tokens, start):
                if part := self._meaning(tokens, start, end, sure=start == at + 1):
                    return [part], end
        return None

    def _meaning(self, tokens: list[Token], start: int, end: int, *, sure: bool) -> Part | None:
        text = _joined(tokens[start:end])
        plain = text.lower()
        if when := period_or_range(text, self._today):
            is_doubtful = plain in english.DOUBTFUL_DATES and not sure
            if plain in english.DOUBTFUL_DATES and self._describes(tokens, end):
                return None
            if is_doubtful and len(tokens) > 1:
                return None
            return Part("date", text, when.name, period=when, is_doubtful=is_doubtful)
        if plain in english.TYPES or text == "RAW":
            return Part("type", text, (english.TYPES | english.DOUBTFUL_TYPES)[plain])
        if plain in english.DOUBTFUL_TYPES and not self._describes(tokens, end):
            return Part("type", text, english.DOUBTFUL_TYPES[plain])
        if _may_be_a_place(tokens[start:end]) and (place := self._photos_in(text)):
            is_doubtful = plain in english.EVERYDAY_NAMES and not (sure and text != plain)
            return Part("place", text, *place, is_doubtful=is_doubtful)
        return None

    def _describes(self, tokens: list[Token], at: int) -> bool:
        """Whether a plain word follows here, as "flowers" does after "may"."""
        return at < len(tokens) and not (
            tokens[at].plain in english.STOP_WORDS | english.NEGATIONS or self._named(tokens, at)
        )


def _one(tokens: list[Token], at: int) -> tuple[list[Part], int]:
    return [Part("quoted" if tokens[at].is_quoted else "words", tokens[at].typed)], at + 1


def _ends(tokens: list[Token], start: int) -> Iterator[int]:
    """Where a name that begins here may end, the farthest first."""
    end = start
    while end < min(len(tokens), start + _LONGEST_DATE) and tokens[end].plain:
        end += 1
    return iter(range(end, start, -1))


def _may_be_a_place(tokens: list[Token]) -> bool:
    """Places have short codes and names in many languages, so "us" and "a" must be none."""
    text = _joined(tokens)
    if len(tokens) > _LONGEST_PLACE or any(map(str.isdigit, text)):
        return False
    is_short = len(text) < 3 and text.isascii()
    return text.isupper() if is_short else tokens[-1].plain not in english.STOP_WORDS


def _joined(tokens: Sequence[Token]) -> str:
    return _bare(" ".join(each.typed for each in tokens))


def _bare(text: str) -> str:
    return text.strip(",;:!?.()") or text
