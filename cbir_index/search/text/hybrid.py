"""The stages of the method `hybrid`, which joins what texts say with what pictures show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbir_index.arrays import Floats
from cbir_index.search.feedback.evidence import gather
from cbir_index.search.scope import NO_ROWS, Ranking
from cbir_index.search.stage import Method, Search
from cbir_index.search.stages.marks import SAME_QUERY_MARK
from cbir_index.search.text.index import TextIndex
from cbir_index.search.text.matching import Matcher
from cbir_index.search.text.rankings import among, joined, objects, picture_ranking
from cbir_index.search.text.reading import Reading
from cbir_index.search.text.reading_search import LIKELY, PICTURE, ReadingSearch
from cbir_index.search.text.scoring import TextScores


@dataclass(frozen=True)
class Hybrid:
    """Ranks by typed words alone. `words` is that method, if the collection can use it."""

    texts: TextIndex
    readings: Sequence[Reading]
    words: Method | None

    def __call__(self, search: Search, _: Ranking) -> Ranking:
        verdicts = _verdicts(search)
        with self.texts.reading() as sources:
            matcher = Matcher(search.snapshot, sources)
            rankings = [
                ReadingSearch(search, each, matcher, self.words, verdicts).rank()
                for each in self.readings
            ]
        found = [each for each in rankings if len(each.rows)] or rankings[:1]
        ranking = _in_turns(search, found, verdicts) if found[1:] else found[0]
        if search.query.text:
            return ranking
        return ranking._replace(fields={x: y for x, y in ranking.fields.items() if x != "likely"})


@dataclass(frozen=True)
class HybridWithPicture:
    """Ranks by a method that takes the query's pictures, and its words if it can.

    Words that it cannot take must be in a hit's texts.
    """

    texts: TextIndex
    reading: Reading
    method: Method
    takes_words: bool

    def __call__(self, search: Search, _: Ranking) -> Ranking:
        snapshot, reading = search.snapshot, self.reading
        with self.texts.reading() as sources:
            unread = reading._replace(phrases=()) if self.takes_words else reading
            texts = TextScores(Matcher(snapshot, sources), unread, snapshot.rows)
        if unread.phrases:
            search = among(search, texts.strength > 0)
        wanted = (reading.phrases, reading.avoided) if self.takes_words else ((), ())
        ranking = picture_ranking(search, self.method, *wanted)
        files = snapshot.file_rows(ranking.rows)
        kinds = ([PICTURE, *each] for each, *_ in texts.explain(files, snapshot.rows))
        fields = {"likely": np.ones(len(files), bool)} if search.query.text else {}
        return ranking._replace(fields=fields | ranking.fields | {"matched": objects(kinds)})


def _verdicts(search: Search) -> Floats:
    """For each row, 1 if it was selected for this very query, and -1 if it was rejected."""
    verdicts, feedback = np.zeros(search.snapshot.rows, np.float32), search.feedback
    own = [(search.query.key, 1.0)]
    if feedback and feedback.version and (evidence := gather(feedback, own, NO_ROWS)):
        owners, rows = search.snapshot.find(evidence.marked_keys)
        verdicts[rows] = np.trunc(evidence.verdicts[owners])
    return verdicts


def _in_turns(search: Search, rankings: list[Ranking], verdicts: Floats) -> Ranking:
    """The readings take turns, so that many hits of one do not hide the other's."""
    rescored = []
    for turn, each in enumerate(x.best_first(search.snapshot) for x in rankings):
        places = turn + len(rankings) * np.arange(len(each.rows))
        marks = SAME_QUERY_MARK * verdicts[search.snapshot.file_rows(each.rows)]
        rescored.append(each.scored(LIKELY * each.fields["likely"] + 1 / (1 + places) + marks))
    return joined(rescored)
