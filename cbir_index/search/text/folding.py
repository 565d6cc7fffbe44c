"""Text as words in which case, accents and separators make no difference."""

import re
import unicodedata

_UNACCENTED = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
# Accents, Hebrew and Arabic vowel signs, and variation selectors.
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\ufe00-\ufe0f]")
# Thai, Lao, Burmese, Khmer, kana and Han put no spaces between words, so each letter is one.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"
)
# A hash or a UUID stays whole, or it would now and then hold a "bed" or a "face".
_HASH = r"(?<![^\s])(?=[a-f\d ]{0,36}?\d[a-f]+\d)(?=\d*[a-f])[a-f\d]{8,}(?![^\s])"
_UUID = re.compile(r"\b[a-f\d]{8}( [a-f\d]{4}){3} [a-f\d]{12}\b")
_WORD = re.compile(rf"{_HASH}|\d+|[^\s\d]+")


class _Letters(dict[int, str]):
    """What each character becomes, for `str.translate`."""

    def __missing__(self, code: int) -> str:
        letter, category = chr(code), unicodedata.category(chr(code))
        if _ACCENT.match(letter) or category == "Cf":
            self[code] = ""
        elif category == "So" or (category[0] in "LM" and _UNSPACED.match(letter)):
            self[code] = f" {letter} "
        else:
            self[code] = _UNACCENTED.get(letter, letter) if category[0] in "LMN" else " "
        return self[code]


_LETTERS = _Letters()


def words_of(text: str) -> list[str]:
    """The text's runs of letters and of digits, folded.

    >>> words_of("Straße_in-MÜNCHEN07 東京")
    ['strasse', 'in', 'munchen', '07', '東', '京']
    """
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    spaced = text.casefold().translate(_LETTERS)
    return _WORD.findall(_UUID.sub(lambda found: found[0].replace(" ", ""), spaced))


def is_unspaced(word: str) -> bool:
    """Whether it is a letter of a script that is written without spaces."""
    return bool(_UNSPACED.match(word))
