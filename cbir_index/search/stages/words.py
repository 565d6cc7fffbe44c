"""The stages of the method `words`. Scores are cosines, so a good match has about 0.1."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cbir_index.arrays import Floats, Ints, unit_length
from cbir_index.extractors.words import distinctive_part
from cbir_index.search.feedback.evidence import Examples, gather, verdicts_on
from cbir_index.search.query import BOXED, Query
from cbir_index.search.scope import Ranking
from cbir_index.search.similarity import GRAPH_NODES, nearest, nearest_to, pooled
from cbir_index.search.stage import Search
from cbir_index.search.stages.marks import SAME_QUERY_MARK, decisive_examples, resemblance
from cbir_index.search.terms import Term, load_terms, vectors_of
from cbir_index.spaces.words import WORDS
from cbir_index.store.index.snapshot import Snapshot

MARGIN = "margin"  # a field: from 0 up, a picture likely meets every phrase

# Beside a phrase's 1. Each is in the middle of a broad best range on photos with captions, for
# queries such as a dog's photo with "in the snow", and "dog" without "snow".
_WEIGHTS = {"text": 1.0, "not": -0.6, "sketch": 0.4}
_PICTURE_WEIGHT = 0.3  # Pictures lie much nearer to each other than to any phrase.
_SKETCH_PHOTOS, _SKETCH_PHOTOS_WEIGHT = 3, 0.5  # more photos gain less on Quick, Draw! sketches
_ALIKE_PICTURES = 0.62  # a cosine that one in ten pairs of unrelated photos has
_MARGIN_SPREAD = 3  # how much wider margins range than a phrase's cosines

# Distinctive parts of paraphrases have cosines of 0.65 to 0.95, and of "dog" and "cat" 0.6.
_PARAPHRASES = 0.65, 0.9
_SHARED_HITS_WEIGHT = 0.2
# More weight narrows a search faster, but begins to hurt one whose words were already right.
_EXAMPLES_WEIGHT = 0.11
_LIKE_QUERY_MARK = 0.03
_PICTURE_SPREAD = 4  # how much wider the cosines of a picture or a sketch range than a phrase's
_LIKELY_FIRST = 1.0


def near_words(search: Search, ranking: Ranking) -> Ranking:
    """The nearest to one vector that sums up the query's phrases, sketch and pictures."""
    if not search.query.terms:
        return nearest(search, ranking)
    return nearest_to(search, unit_length(_whole_query(search.snapshot, search.query))[None])


def term_weights(snapshot: Snapshot, query: Query) -> tuple[Floats, float]:
    """The weight of each term, and that of the pictures, in the vector of `near_words`."""
    length = (
        float(np.linalg.norm(_whole_query(snapshot, query))) if query.terms else _PICTURE_WEIGHT
    )
    return _weights(query.terms) / max(length, 1e-6), _PICTURE_WEIGHT / max(length, 1e-6)


def beyond_the_sketch(search: Search, ranking: Ranking) -> Ranking:
    """A drawing says little, so the photos that fit it best help to choose the others."""
    if [term.kind for term in search.query.terms] != ["sketch"] or search.query.images:
        return ranking
    vectors = ranking.fields["vector"]
    usual = vectors.mean(axis=0)
    best = unit_length(vectors[np.argsort(-ranking.scores)[:_SKETCH_PHOTOS]] - usual).mean(axis=0)
    return ranking.scored(ranking.scores + _SKETCH_PHOTOS_WEIGHT * (vectors - usual) @ best)


def with_marks(search: Search, ranking: Ranking) -> Ranking:
    """Raise what was selected for this query or a paraphrase, and what resembles that."""
    if not (search.feedback and search.feedback.version):
        return ranking
    own, profile = ranking.query.original, ranking.query.profile
    alike = partial(_query_similarity, search) if search.query.terms else None
    if not (evidence := gather(search.feedback, profile, ranking.fields["key"], alike)):
        return ranking
    usual = ranking.fields["vector"].mean(axis=0)
    vectors, weights, rows = decisive_examples(search, own, evidence)
    examples = Examples(unit_length(vectors[len(own) :] - usual), weights[len(own) :], rows)
    if (good := examples.weights > 0).any():
        pull = _PICTURE_WEIGHT * examples.vectors[good].mean(axis=0)
        moved = unit_length(own.mean(axis=0) + pull)
        more = search.candidates(search.space, moved, max(GRAPH_NODES, search.k))[0]
        ranking = pooled(search, ranking, more, rows)
    verdicts = verdicts_on(evidence, ranking.fields["key"])
    gains = _LIKE_QUERY_MARK * verdicts
    if len(rows):
        around = unit_length(ranking.fields["vector"] - usual)
        unrelated = resemblance(examples, np.zeros_like(around[:1]))  # gains nothing
        gains += _EXAMPLES_WEIGHT * (resemblance(examples, around) - unrelated)
    gains += SAME_QUERY_MARK * np.trunc(verdicts)
    images = search.query.images
    by_regions = BOXED in images[0].description if images else search.query.text
    spread = 1 if by_regions else _PICTURE_SPREAD
    return ranking.scored(ranking.scores + spread * gains, gain=gains)


def likely_first(search: Search, ranking: Ranking) -> Ranking:
    """A hit is likely if it meets every part of the query. Without a phrase nobody can tell."""
    if not search.query.text:
        return ranking
    margins = ranking.fields[MARGIN] / _MARGIN_SPREAD
    if search.query.images and not search.query.images[0].box:
        cosines = ranking.fields["vector"] @ _pictures(search.snapshot, search.query).T
        margins = np.minimum(margins, _PICTURE_WEIGHT * (cosines.max(axis=1) - _ALIKE_PICTURES))
    likely = margins + ranking.fields.get("gain", 0) >= 0
    return ranking.scored(ranking.scores + _LIKELY_FIRST * likely, likely=likely)


def _whole_query(snapshot: Snapshot, query: Query) -> Floats:
    if not query.images:
        return _sum(query.terms)
    return _sum(query.terms) + _PICTURE_WEIGHT * unit_length(_pictures(snapshot, query).sum(axis=0))


def _pictures(snapshot: Snapshot, query: Query) -> Floats:
    return query.vectors(snapshot, snapshot.spaces[WORDS].column).astype(np.float32)


def _weights(terms: Sequence[Term]) -> Floats:
    """Several phrases to avoid must not outweigh those to find."""
    shares = {"not": 1 / np.sqrt(max(1, len(vectors_of(terms, "not"))))}
    return np.array([_WEIGHTS[each.kind] * shares.get(each.kind, 1) for each in terms], np.float32)


def _sum(terms: Sequence[Term]) -> Floats:
    return (_weights(terms) @ np.array([each.vector for each in terms])).astype(np.float32)


def _query_similarity(search: Search, searches: Ints, shared_hits: Floats) -> Floats:
    """How far the marks of earlier searches count: by how closely their words mean the same."""
    assert search.feedback
    pictures = {image.content_hash for image in search.query.images}
    own, closeness = _gist(search.query.terms), np.zeros(len(searches))
    for place, details in enumerate(search.feedback.details_of(searches)):
        worded = details.get("terms") and all(term["vector"] for term in details["terms"])
        if worded and pictures == {image["hash"] for image in details["images"]}:
            closeness[place] = own @ _gist(load_terms(details["terms"]))
    return np.interp(closeness + _SHARED_HITS_WEIGHT * shared_hits, _PARAPHRASES, (0, 1))


def _gist(terms: Sequence[Term]) -> Floats:
    parts = [
        each if each.kind == "sketch" else each._replace(vector=distinctive_part(each.vector))
        for each in terms
    ]
    return unit_length(_sum(parts))
