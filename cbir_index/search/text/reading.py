"""What typed words ask of this collection: filters, text to match, and things to show or avoid."""

from collections.abc import Sequence
from datetime import date
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Mask
from cbir_index.search.places import photos_in
from cbir_index.search.results import Understood
from cbir_index.search.terms import Term
from cbir_index.search.text import english
from cbir_index.search.text.built_in import TYPES
from cbir_index.search.text.folding import words_of
from cbir_index.search.text.matching import Matcher
from cbir_index.search.text.parsing import Parser, Part
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store


class Reading(NamedTuple):
    """One way to take the words."""

    phrases: Sequence[str] = ()  # for texts and pictures to match
    quoted: Sequence[str] = ()  # for texts alone, exactly
    avoided: Sequence[str] = ()
    allowed: Mask | None = None  # the files that meet its places, dates and types
    filters: Sequence[Part] = ()  # those


class Interpretation(NamedTuple):
    """Every way to take the words, the most literal first, and what users are told of that."""

    readings: Sequence[Reading] = ()
    understood: Sequence[Understood] = ()
    notices: Sequence[str] = ()

    @property
    def is_plain(self) -> bool:
        """Whether the words are searched for just as they were typed."""
        return not self.understood and not any(each.quoted for each in self.readings)


class Interpreter:
    def __init__(self, store: Store, snapshot: Snapshot, matcher: Matcher, today: date) -> None:
        self._snapshot, self._matcher, self._today = snapshot, matcher, today
        self._photos_in = cache(partial(photos_in, store, snapshot))

    def interpret(
        self, terms: Sequence[Term], literal: Sequence[str], *, one_way: bool
    ) -> Interpretation:
        """With `one_way`, a word that may or may not be a name is taken as a word."""
        texts = [each.given for each in terms if each.kind == "text"]
        avoided = [each.given for each in terms if each.kind == "not"]
        parsed = self._parsed(texts, literal)
        readings = [self._reading(parsed, avoided)]
        if doubtful := [x.text for parts in parsed for x in parts if x.is_doubtful]:
            as_words = self._parsed(texts, [*literal, *doubtful])
            readings = [self._reading(as_words, avoided), *([] if one_way else readings)]
            parsed = as_words if one_way else parsed
        parts = [each for own in parsed for each in own]
        understood = [*filter(None, map(_understood, parts))]
        if understood and not one_way and (verbatim := self._verbatim(texts, parts, avoided)):
            if all(each.negation for each in parts):  # "No Doubt" would be all other images too.
                return Interpretation([verbatim])
            readings.insert(0, verbatim)
        return Interpretation(readings, understood, self._notices(readings[-1]))

    def _parsed(self, texts: Sequence[str], literal: Sequence[str]) -> list[list[Part]]:
        return [*map(Parser(self._photos_in, self._today, literal).parts, texts)]

    def _verbatim(self, texts: list[str], parts: list[Part], avoided: list[str]) -> Reading | None:
        """A text that says just what was typed is a hit, whatever else "Peugeot 2008" may mean."""
        if not any(each.kind == "words" and _says_something(each.text) for each in parts):
            return None
        reading = self._reading([[Part("quoted", each)] for each in texts], avoided)
        return reading if reading.allowed is not None and reading.allowed.any() else None

    def _reading(self, parsed: list[list[Part]], not_text: list[str]) -> Reading:
        parts = [each for own in parsed for each in own]
        wanted = [each for each in parts if not each.negation]
        filters = [each for each in wanted if each.kind not in ("words", "quoted")]
        quoted = [each for each in wanted if each.kind == "quoted"]
        unwanted = [x for x in parts if x.negation] + [Part("words", x) for x in not_text]
        masks = [*map(self._files, quoted), *(~self._files(each) for each in unwanted)]
        either = any(x.kind == "words" and x.text.lower() in english.CONJUNCTIONS for x in parts)
        for kind in {each.kind for each in filters}:
            # No image has two dates or types, but "Paris, France" is one place.
            join = np.logical_and if kind == "place" and not either else np.logical_or
            masks.append(join.reduce([self._files(x) for x in filters if x.kind == kind]))
        return Reading(
            [*filter(None, map(_remaining, parsed))],
            [each.text for each in quoted],
            [each.text for each in unwanted if each.kind == "words"],
            np.logical_and.reduce([self._snapshot.live, *masks]) if masks else None,
            filters,
        )

    def _files(self, part: Part) -> Mask:
        """The files that meet a part. A name or a keyword may stand in for a place or a date."""
        matcher, words = self._matcher, words_of(part.text)
        if part.kind == "type":
            return matcher.labelled(TYPES, part.value)
        if part.kind == "quoted":
            return matcher.exact(words).files()
        if part.period:
            taken = self._snapshot.all_facts["taken_at"]
            named = matcher.exact(words).named(but=["names"] if part.text.isdigit() else [])
            return part.period.holds(taken) | (named & np.isnat(taken))
        if part.files is not None:
            return part.files if part.is_doubtful else part.files | matcher.exact(words).named()
        return matcher.loose([x for x in words if x not in english.STOP_WORDS] or words).named()

    def _notices(self, reading: Reading) -> list[str]:
        notices = [
            f"{each.text} is ambiguous: it may be {each.value}, so both days are searched"
            for each in reading.filters
            if each.period and each.period.is_ambiguous
        ]
        if reading.allowed is None or reading.allowed.any() or not self._snapshot.count:
            return notices
        parts = [*reading.filters, *(Part("quoted", each) for each in reading.quoted)]
        causes = [
            self._why_none(x) for x in parts if not (self._files(x) & self._snapshot.live).any()
        ]
        together = " and ".join(f'"{each.text}"' for each in parts)
        return notices + (causes or [f"no image meets both {together}"] * (len(parts) > 1))

    def _why_none(self, part: Part) -> str:
        if not part.period:
            lacks = "the text" if part.kind == "quoted" else "the type"
            return f'no image has {lacks} "{part.text}"'
        if any(first >= last + 1 for first, last in part.period.spans):
            return f'"{part.text}" ends before it begins'
        taken = self._snapshot.all_facts["taken_at"][self._snapshot.live].astype("M8[D]")
        dated = taken[~np.isnat(taken)]
        known = (
            f"dates run from {dated.min()} to {dated.max()}" if len(dated) else "none has a date"
        )
        return f'no image was taken in "{part.text}" ({part.value}); {known}'


def _understood(part: Part) -> Understood | None:
    if part.negation:
        return Understood("not", f"{part.negation} {part.text}", part.value or part.text)
    return (
        None if part.kind in ("words", "quoted") else Understood(part.kind, part.text, part.value)
    )


def _says_something(text: str) -> bool:
    return not english.STOP_WORDS.issuperset(words_of(text))


def _remaining(parts: list[Part]) -> str:
    """The plain words of one text, without those that only tied them to the other parts."""
    runs = [each.text for each in parts if each.kind == "words" and not each.negation]
    if len(runs) == len(parts):
        return " ".join(runs)
    return without_loose_ends(" ".join(filter(_says_something, runs)))


def without_loose_ends(phrase: str) -> str:
    """The phrase from its first word that says something to its last."""
    tokens = phrase.split()
    saying = [at for at, each in enumerate(tokens) if _says_something(each)]
    return " ".join(tokens[saying[0] : saying[-1] + 1]).rstrip(",") if saying else ""
