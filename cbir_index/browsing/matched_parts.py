"""Where in one picture each part of a query matches."""

from dataclasses import dataclass

import numpy as np

from cbir_index.extractors.words import plain_phrase, text_vectors
from cbir_index.records import Box
from cbir_index.search.query import Query
from cbir_index.search.regions import PhraseSubject, Regions
from cbir_index.search.stages.regions import query_parts
from cbir_index.search.terms import encoded
from cbir_index.spaces.words import WORDS
from cbir_index.store.index.snapshot import Snapshot

_MOST_WORDS, _LEAST_LETTERS = 8, 3  # Each word takes a tenth of a second to encode.


@dataclass(frozen=True)
class MatchedPart:
    """A phrase, a word of one, or with no `text` the query's boxed thing; and its best place."""

    text: str | None
    avoided: bool
    likely: bool | None
    box: Box


def matched_parts(snapshot: Snapshot, query: Query, row: int) -> list[MatchedPart]:
    """Every phrase, and then those words of longer phrases that the picture likely shows."""
    rows = np.array([row])
    if WORDS not in snapshot.spaces or not snapshot.has(snapshot.spaces[WORDS].column, rows)[0]:
        return []
    regions = Regions(snapshot, rows, snapshot.take(snapshot.spaces[WORDS].column, rows))
    if not len(regions.held):
        return []

    def located(text: str | None, subject: PhraseSubject, avoided: bool = False) -> MatchedPart:
        match = regions.match(subject.direction)
        likely = bool(subject.margins(match)[0] >= 0) if text else None
        return MatchedPart(text, avoided, likely, regions.boxes(match)[0])

    terms = encoded(snapshot, query.terms, WORDS, [WORDS])
    parts = query_parts(snapshot, query._replace(terms=terms))
    phrases = [plain_phrase(each.given) for each in terms if each.kind == "text"]
    words = dict.fromkeys(word for each in phrases for word in each.split() if word not in phrases)
    longer = [each for each in words if len(each) >= _LEAST_LETTERS][:_MOST_WORDS]
    of_words = (located(each, PhraseSubject.of(*text_vectors([each]))) for each in longer)
    of_parts = [located(each.text, each.subject, each.weight < 0) for each in parts]
    return of_parts + [each for each in of_words if each.likely]
