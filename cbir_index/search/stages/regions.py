"""The stages of the method `words` that look inside pictures, for phrases and for a boxed thing."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Ints, unit_length
from cbir_index.extractors.extractor import BOX
from cbir_index.search.query import BOXED, Query
from cbir_index.search.regions import (
    PhraseSubject,
    RegionCosines,
    Regions,
    collection_means,
    has_regions,
)
from cbir_index.search.scope import Ranking
from cbir_index.search.similarity import pooled
from cbir_index.search.stage import Search
from cbir_index.search.stages.words import MARGIN, term_weights
from cbir_index.store.index.columns import in_chunks
from cbir_index.store.index.snapshot import Snapshot

_CANDIDATES, _ADDED = 2000, 200  # candidates whose regions are compared roughly, and then exactly
# The regions' share of a score, by the length of the phrase's subject: a noun is in some region,
# and a sentence is about the whole picture. Chosen on cluttered photos and on captions.
_NOUN_AND_SENTENCE, _REGION_SHARES = (0.55, 0.7), (0.58, 0.17)
_BOXED_LENGTH = 0.4  # that of a noun, so that the scores range as widely
# Query expansion, chosen on the same photos. Beside the best region's 1:
_EXPANDED_BY, _LIKE_THEIR_REGIONS, _LIKE_THEIR_PICTURES = 20, 0.5, 0.4


class QueryPart(NamedTuple):
    """Something to find inside pictures, or with a negative weight to avoid."""

    text: str | None  # None for what a box holds
    subject: PhraseSubject
    weight: float
    vector: Floats  # with which whole pictures were ranked

    @property
    def region_share(self) -> float:
        return float(np.interp(self.subject.length, _NOUN_AND_SENTENCE, _REGION_SHARES))

    @property
    def expansion_weight(self) -> float:
        """A sentence has none, since it means one picture and not its kind."""
        share = np.interp(self.subject.length, _NOUN_AND_SENTENCE, (_REGION_SHARES[0], 0))
        return float(share * self.weight * self.subject.length)

    def gains(self, match: RegionCosines, vectors: Floats) -> Floats:
        """What it adds to a score, once regions and pictures take the place of its `vector`."""
        mixed = (1 - self.region_share) * match.whole + self.region_share * match.peak
        return self.weight * (self.subject.length * mixed - vectors @ self.vector)


def query_parts(snapshot: Snapshot, query: Query) -> list[QueryPart]:
    """The phrases to find, a boxed thing, and then the phrases to avoid."""
    weights, picture_weight = term_weights(snapshot, query)
    parts = [
        QueryPart(term.given, PhraseSubject.of(term.vector), weight, term.vector)
        for term, weight in zip(query.terms, weights.tolist(), strict=True)
        if term.kind != "sketch"
    ]
    if query.images and (boxed := query.images[0].description.get(BOXED)) is not None:
        direction = unit_length(unit_length(boxed - collection_means(snapshot)[1]).sum(axis=0))
        crop = query.vectors(snapshot, snapshot.manifest.models["words"].column)[0].astype("f4")
        # Beside phrases, a picture has little weight because its cosines range more widely.
        subject = PhraseSubject(direction, _BOXED_LENGTH)
        weight = float(weights[0]) if query.terms and weights[0] > 0 else 1.0
        parts.append(QueryPart(None, subject, weight, crop * picture_weight / weight))
    return sorted(parts, key=lambda part: part.weight < 0)


def more_by_regions(search: Search, ranking: Ranking) -> Ranking:
    """Add the pictures that a region matches well, though the whole does not."""
    parts = query_parts(search.snapshot, search.query)
    if not (parts and ranking.depth and has_regions(search.snapshot)):
        return ranking
    [query] = ranking.query.original[:1]
    subjects = sum(x.weight * (x.subject.length * x.subject.direction - x.vector) for x in parts)
    rows = search.candidates(search.space, unit_length(query + subjects), _CANDIDATES)[0]
    rows = np.setdiff1d(rows, ranking.rows, assume_unique=True)
    scores = _scores(search, parts, query, rows, roughly=not search.exhaustive)
    best = rows[np.argsort(-scores, kind="stable")[: max(_ADDED, search.k)]]
    return pooled(replace(search, exhaustive=False), ranking, best)


def best_frames(search: Search, ranking: Ranking) -> Ranking:
    """Let each video stand by the frame that is best with its regions, and not only as a whole."""
    snapshot, [query] = search.snapshot, ranking.query.original[:1]
    videos = np.flatnonzero(~np.isnan(snapshot.entries(ranking.rows)["at"]))
    if not (len(videos) and (parts := query_parts(snapshot, search.query))):
        return ranking
    owners, frames = snapshot.items_of(snapshot.file_rows(ranking.rows[videos]))
    order = np.lexsort((-_scores(search, parts, query, frames, roughly=True), owners))
    rows = ranking.rows.copy()
    rows[videos] = frames[order[np.unique(owners[order], return_index=True)[1]]]
    vectors = snapshot.take(search.column, rows).astype(np.float32)
    scores = ranking.scores + (vectors - ranking.fields["vector"]) @ query
    return ranking._replace(rows=rows).scored(scores, vector=vectors, similarity=vectors @ query)


def _scores(
    search: Search, parts: list[QueryPart], query: Floats, rows: Ints, *, roughly: bool
) -> Floats:
    """The scores of these items before marks and expansion, in bounded memory."""
    chunks: list[Floats] = [np.empty(0)]
    for some in in_chunks(rows):
        vectors = search.snapshot.take(search.column, some).astype(np.float32)
        regions = Regions(search.snapshot, some, vectors)
        gains = [
            x.gains(regions.match(x.subject.direction, roughly=roughly), vectors) for x in parts
        ]
        chunks.append(vectors @ query + np.sum(gains, axis=0))
    return np.concatenate(chunks)


def by_regions(search: Search, ranking: Ranking) -> Ranking:
    """Score each part of the query by a picture's best regions too, and say where the first is."""
    if not (parts := query_parts(search.snapshot, search.query)):
        return ranking
    vectors = ranking.fields["vector"]
    regions = Regions(search.snapshot, ranking.rows, vectors)
    matches = [regions.match(each.subject.direction) for each in parts]
    scores, margins = ranking.scores, [np.full(len(vectors), np.inf)]
    for part, match in zip(parts, matches, strict=True):
        scores = scores + part.gains(match, vectors)
        margins += [np.sign(part.weight) * part.subject.margins(match)] if part.text else []
    fields = {MARGIN: np.min(margins, axis=0)}
    if wanted := [each for each in parts if each.weight > 0]:
        fields[BOX] = regions.boxes(matches[0])
    if len(wanted) == 1 and len(regions.held):
        held, (picture, region) = regions.held, collection_means(search.snapshot)
        gains = _LIKE_THEIR_REGIONS * _likeness(
            regions.best_vectors(matches[0]) - region, scores[held]
        )
        gains += _LIKE_THEIR_PICTURES * _likeness(vectors[held] - picture, scores[held])
        scores[held] += wanted[0].expansion_weight * gains
    return ranking.scored(scores, **fields)


def _likeness(centred: Floats, scores: Floats) -> Floats:
    """Query expansion (Chum et al., 2007): how each row resembles those of the best hits."""
    best = np.argsort(-scores, kind="stable")[:_EXPANDED_BY]
    return centred @ unit_length(1 / np.arange(2, 2 + len(best), dtype=np.float32) @ centred[best])
