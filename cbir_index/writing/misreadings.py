"""The spellings under which a typed word may stand in text that was read from a picture."""

import re
from collections.abc import Callable, Iterator
from itertools import combinations, count

from cbir_index.search.text.folding import words_of

# The index parts letters from digits. A code is indexed once more as one word, with letters of
# Ogham for its digits, so that any part of it is found.
_DIGITS_AS_LETTERS = str.maketrans("0123456789", "ᚁᚂᚃᚄᚅᚆᚇᚈᚉᚊ")
_CODE = re.compile(r"(?<!\S)[^\s\d]*\d\S*")
_DIGIT_GROUPS = re.compile(r"\d+(?: \d+)+")
_LONGEST_CODE = 40

_LOOK_ALIKE = (
    *("0o", "0d", "0q", "oq", "od", "1l", "1i", "il", "2z", "5s", "6g", "8b", "ce", "uv"),
    *(("m", "rn"), ("w", "vv")),
)
# Letters in a word. In shorter ones, a wrong or a missing letter mostly makes another word.
_ANY_LETTER_FROM, _ANY_LENGTH_FROM = 5, 7
_SPLIT_TWICE_UP_TO = 12
_TRIGRAM = 3


def with_codes(text: str) -> str:
    """A line as it is indexed: followed by each code and each grouped number as one word."""
    runs = map(words_of, {*_CODE.findall(text), *_DIGIT_GROUPS.findall(text)})
    codes = sorted("".join(words) for words in runs if len(words) > 1)
    return " ".join([text, *(_as_letters(x) for x in codes if len(x) <= _LONGEST_CODE)])


def misreadings(word: str, holding: Callable[[str], list[str]]) -> set[str]:
    """The phrases for a folded word with wrong spaces, with a wrong letter, or within a code."""
    if len(word) < _TRIGRAM:
        return set()
    found = {*_wrongly_spaced(word)}
    if len(word) > _TRIGRAM:
        found.update(" ".join(words_of(each)) for each in _look_alikes(word))
    if (spelled := _as_letters(word)) != word:
        found.update(holding(spelled))
    if len(word) >= _ANY_LETTER_FROM and not word.isdigit():  # That would be another number.
        half = max(_TRIGRAM, len(word) // 2)  # One wrong letter leaves a half intact.
        candidates = {*holding(spelled[:half]), *holding(spelled[-half:])}
        alike = (x for x in candidates if len(x) == len(word) or len(word) >= _ANY_LENGTH_FROM)
        found.update(each for each in alike if _one_edit_apart(spelled, each))
    return found


def _as_letters(word: str) -> str:
    return word.translate(_DIGITS_AS_LETTERS)


def _wrongly_spaced(word: str) -> Iterator[str]:
    """With one or two spaces too many, or with one after each letter."""
    places = range(1, len(word))
    twice = combinations(places, 2) if len(word) <= _SPLIT_TWICE_UP_TO else ()
    for cuts in (*zip(places), *twice, places):
        parts = (word[start:end] for start, end in zip((0, *cuts), (*cuts, None), strict=True))
        yield " ".join(words_of(" ".join(parts)))


def _look_alikes(word: str) -> Iterator[str]:
    """With one letter, or all of its kind, taken for one that resembles it."""
    for pair in _LOOK_ALIKE:
        for right, wrong in ((pair[0], pair[1]), (pair[1], pair[0])):
            for found in re.finditer(right, word):
                yield word[: found.start()] + wrong + word[found.end() :]
                yield word.replace(right, wrong)


def _one_edit_apart(first: str, second: str) -> bool:
    """Whether one letter was changed, added or dropped.

    >>> [_one_edit_apart("total", each) for each in ("tofal", "toal", "tottal", "total", "ttoal")]
    [True, True, True, False, False]
    """
    if abs(len(first) - len(second)) > 1 or first == second:
        return False
    same = next(n for n in count() if first[n : n + 1] != second[n : n + 1])
    rest, other = first[same:], second[same:]
    return rest[1:] in (other[1:], other) or rest == other[1:]
