"""The ranking for one reading of typed words, by texts and by pictures."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from cbir_index.arrays import Floats, Ints, Mask
from cbir_index.search.dates import date_scores
from cbir_index.search.scope import Ranking
from cbir_index.search.similarity import GRAPH_NODES
from cbir_index.search.stage import Method, Search
from cbir_index.search.stages.marks import SAME_QUERY_MARK
from cbir_index.search.text.matching import FoundLines, Matcher
from cbir_index.search.text.rankings import (
    among,
    at_places,
    best_of,
    joined,
    objects,
    picture_ranking,
)
from cbir_index.search.text.reading import Reading
from cbir_index.search.text.scoring import TextScores
from cbir_index.search.text.source import PICTURE_TRUST
from cbir_index.search.text.tables import LINE_BITS

PICTURE = "picture"
# The parts of a score, beside a text's strength and `PICTURE_TRUST`. They only set an order.
LIKELY = 2.0
_BOTH = 0.35  # for a picture that shows what a trusted text of it says
_SOME_WORDS = 0.1  # at most, for a text that has only those
_REST_SHOWN = PICTURE_TRUST - 0.03  # for such a text, whose picture shows the other words
_PICTURE_ORDER, _DATE_ORDER = 0.02, 1e-8  # among hits that are otherwise equal
_LEADING = 4  # pictures that may come before the best match of a text
_MOST_RESTS = 2  # Each is another phrase to encode and to search for.
_CAMERA_NAME = re.compile(r"[^\W\d]*[_-]?\d{4,}\S*")  # No picture shows "IMG_0042".


class ReadingSearch:
    """Ranks the files for one reading. Its arrays have a value for each row."""

    def __init__(
        self,
        search: Search,
        reading: Reading,
        matcher: Matcher,
        words: Method | None,
        verdicts: Floats,
    ) -> None:
        self.snapshot, size = search.snapshot, search.snapshot.rows
        self.search = search if reading.allowed is None else among(search, reading.allowed)
        self.reading, self.words, self.verdicts = reading, words, verdicts
        self.texts = TextScores(matcher, reading, size)
        self.allowed = self.snapshot.live & (
            True if self.search.allowed is None else self.search.allowed
        )
        self.allowed[search.left_out] = False
        self.strength = self.texts.strength * self.allowed
        self.likely: Mask = self.texts.is_sure & self.allowed
        self.shows = np.zeros(size, bool)  # whether the picture likely does
        self.pictures: list[Ranking] = []  # A file's place in the first that has it counts.

    def rank(self) -> Ranking:
        reading, texts = self.reading, self.texts
        if not reading.phrases:
            self.likely = self.allowed.copy()
            self.strength = self.strength if reading.quoted else PICTURE_TRUST * self.allowed
        by_text: Mask = self.strength > 0
        people = texts.of_people()  # No picture can tell who is in it.
        is_them = np.logical_and.reduce([self.allowed, *people])
        groups = [] if self._has_enough() else list(islice(texts.partial(is_them), _MOST_RESTS))
        is_a_name = by_text.any() and _CAMERA_NAME.fullmatch(" ".join(reading.phrases))
        if self.words and reading.phrases and not is_a_name:
            if not (by_text.any() or groups or people):
                ranking = self._look(reading.phrases, None)
                files = self.snapshot.file_rows(ranking.rows)
                return self._explained(ranking, files, ranking.scores)
            self._weigh_pictures(groups, everywhere=not people)
        elif self.words and reading.avoided:
            self._look((), by_text)
        for group, share, _ in groups:
            self.strength = np.maximum(self.strength, _SOME_WORDS * share * group)
        if not self.likely.any():  # A short part of a word may be chance, but there is no better.
            self.likely = by_text
        return self._best()

    def _has_enough(self) -> bool:
        """Whether k hits are known that no picture alone could pass. Looking costs the most."""
        leading = self.likely & (self.strength > PICTURE_TRUST + _PICTURE_ORDER)
        return int(np.count_nonzero(leading)) >= self.search.k

    def _look(self, wanted: Sequence[str], files: Mask | None) -> Ranking:
        """Rank some files by their pictures, and note those that likely show the phrases."""
        assert self.words
        search = self.search if files is None else among(self.search, files)
        if files is not None and np.count_nonzero(files) <= GRAPH_NODES:  # All are scored anyway.
            search = replace(search, k=max(search.k, GRAPH_NODES))
        ranking = picture_ranking(search, self.words, wanted, self.reading.avoided)
        self.pictures.append(ranking)
        self.shows[self._likely_files(ranking)] = True
        return ranking

    def _likely_files(self, ranking: Ranking) -> Ints:
        likely = ranking.fields.get("likely", np.zeros(len(ranking.rows)))
        return self.snapshot.file_rows(ranking.rows[likely.astype(bool)])

    def _weigh_pictures(self, groups: list[tuple[Mask, float, str]], *, everywhere: bool) -> None:
        """Raise the files whose pictures show the words, or those that their texts lack."""
        is_trusted, shown = self.strength >= PICTURE_TRUST, np.zeros_like(self.shows)
        if self.strength.any():
            self._look(self.reading.phrases, self.strength > 0)
        bonuses = np.zeros_like(self.strength)
        if everywhere and not self._has_enough():
            self._look(self.reading.phrases, None)
        shows_all = self.shows.copy()
        for files, share, rest in (each for each in groups if each[2]):
            rows = self._likely_files(self._look([rest], files))
            shown[rows], bonuses[rows] = True, _SOME_WORDS * share
        self.strength = np.maximum.reduce(
            [self.strength, PICTURE_TRUST * shows_all, _REST_SHOWN * shown]
        )
        self.strength += (_BOTH * is_trusted + bonuses) * shows_all
        self.likely |= self.shows

    def _best(self) -> Ranking:
        snapshot, k = self.snapshot, self.search.k
        seen = joined(self.pictures)
        seen_files, first = np.unique(snapshot.file_rows(seen.rows), return_index=True)
        order = np.zeros(snapshot.rows)
        order[seen_files] = _PICTURE_ORDER * (0.51 + np.arctan(seen.scores[first]) / np.pi)
        files = np.flatnonzero((self.strength > 0) | (order > 0))
        order = np.where(order[files], order[files], _DATE_ORDER * date_scores(snapshot, files))
        self.likely = np.where(self.verdicts, self.verdicts > 0, self.likely)
        scores = order + self.strength[files] + SAME_QUERY_MARK * self.verdicts[files]
        ranking = self._with_best_text(Ranking(files, scores + LIKELY * self.likely[files]))
        if self.words and self.reading.avoided and len(files):
            ranking = self._without_avoided(best_of(self.search, ranking, 2 * k))
        best = best_of(self.search, ranking, k)
        places = np.full(snapshot.rows, -1, np.int32)
        places[seen_files] = first
        hits = self._explained(
            at_places(seen, places[best.rows], best.rows), best.rows, best.scores
        )
        deeper = len(files) >= k or any(each.depth for each in self.pictures)
        return hits.scored(hits.scores, likely=self.likely[best.rows])._replace(depth=k * deeper)

    def _with_best_text(self, ranking: Ranking) -> Ranking:
        """Keep the one file whose text has the words best from sinking among likely pictures."""
        if not self.words or len(ranking.rows) <= _LEADING:
            return ranking
        strength = (self.texts.strength * self.allowed)[ranking.rows]
        places = np.flatnonzero(strength * (strength == strength.max()))
        if len(places) != 1 or self.verdicts[ranking.rows[places[0]]]:
            return ranking
        following, last = np.sort(ranking.scores)[-_LEADING - 1 :][:2]
        scores, [place] = ranking.scores.copy(), places
        scores[place] = max(scores[place], (last + following) / 2)
        self.likely[ranking.rows[place]] |= following >= LIKELY
        return ranking.scored(scores)

    def _without_avoided(self, ranking: Ranking) -> Ranking:
        """Lower the hits that likely show something to avoid, unless they were selected."""
        assert self.words
        hits = np.zeros(self.snapshot.rows, bool)
        hits[ranking.rows] = True
        search = replace(self.search, allowed=hits, k=len(ranking.rows), feedback=None)
        shown = [
            self._likely_files(picture_ranking(search, self.words, [x], ()))
            for x in self.reading.avoided
        ]
        lowered = np.isin(ranking.rows, np.concatenate(shown)) & (self.verdicts[ranking.rows] <= 0)
        losses = lowered * (LIKELY * self.likely + self.strength)[ranking.rows]
        self.likely[ranking.rows[lowered]] = False
        return ranking.scored(ranking.scores - losses)

    def _explained(self, seen: Ranking, files: Ints, scores: Floats) -> Ranking:
        """With what matched. A line's box and time replace a picture's that is not likely."""
        rows, count = seen.rows.copy(), len(files)
        boxes, times = (
            seen.fields.get(x, np.full(count, None)).astype(object) for x in ("box", "at")
        )
        matched = []
        for at, (kinds, lines, key) in enumerate(self.texts.explain(files, self.snapshot.rows)):
            by_text = self.strength[files[at]] > 0 and (kinds or not self.reading.phrases)
            by_picture = self.shows[files[at]] or not by_text
            matched.append([PICTURE] * bool(by_picture) + kinds)
            if not by_picture:
                rows[at], boxes[at], times[at] = self._place(lines, key, files[at])
        fields = {"matched": objects(matched), "box": boxes, "at": times}
        return seen._replace(rows=rows).scored(scores, **fields)

    def _place(self, lines: FoundLines | None, key: int, file: int) -> tuple[int, object, object]:
        if not lines:
            return file, None, None
        row, (box, at) = self.snapshot.items.row_of_serial[key >> LINE_BITS], lines.texts.place(key)
        [sides] = self.snapshot.entries(np.array([row]))[["width", "height"]].tolist()
        return row, box and tuple(round(x * y) for x, y in zip(box, sides * 2, strict=True)), at
