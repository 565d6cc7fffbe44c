"""The stages of the method `words`. Scores are cosines, so a good match has about 0.1."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cbir_index.arrays import Floats, Ints, unit_length
from cbir_index.extractors.words import distinctive_part, likely_cosine
from cbir_index.search.feedback.evidence import Examples, gather, verdicts_on
from cbir_index.search.scope import Ranking
from cbir_index.search.similarity import GRAPH_NODES, nearest, nearest_to, pooled
from cbir_index.search.stage import Search
from cbir_index.search.stages.marks import SAME_QUERY_MARK, decisive_examples, resemblance
from cbir_index.search.terms import Term, load_terms, vectors_of

# Beside a phrase's 1. Each is in the middle of a broad best range on photos with captions, for
# queries such as a dog's photo with "in the snow", and "dog" without "snow".
_WEIGHTS = {"text": 1.0, "not": -0.6, "sketch": 0.4}
_PICTURE_WEIGHT = 0.3  # Pictures lie much nearer to each other than to any phrase.
_SKETCH_PHOTOS, _SKETCH_PHOTOS_WEIGHT = 3, 0.5  # more photos gain less on Quick, Draw! sketches
_ALIKE_PICTURES = 0.62  # a cosine that one in ten pairs of unrelated photos has
_PRESENT = 0.099  # a cosine that nine in ten absent things stay below, among 750 photos
_PARTIAL_PHRASE = 0.02  # what a phrase's cosine loses by describing only a part of the photo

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
    vector = _sum(search.query.terms)
    if (pictures := _pictures(search)) is not None:
        vector = vector + _PICTURE_WEIGHT * unit_length(pictures.sum(axis=0))
    return nearest_to(search, unit_length(vector)[None])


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
    by_phrases = vectors_of(search.query.terms, "text") and not search.query.images
    spread = 1 if by_phrases else _PICTURE_SPREAD
    return ranking.scored(ranking.scores + spread * gains, gain=gains)


def likely_first(search: Search, ranking: Ranking) -> Ranking:
    """A hit is likely if it meets every part of the query. Without a phrase nobody can tell."""
    terms, vectors = search.query.terms, ranking.fields["vector"]
    if not (wanted := vectors_of(terms, "text")):
        return ranking
    pictures = _pictures(search)
    alone = len(vectors_of(terms, "text", "sketch")) == 1 and pictures is None
    slack = 0 if alone else _PARTIAL_PHRASE
    margins = [_margins(vectors @ each + slack, likely_cosine(each)) for each in wanted]
    margins += [likely_cosine(each) - vectors @ each for each in vectors_of(terms, "not")]
    if pictures is not None:
        margins.append(_PICTURE_WEIGHT * ((vectors @ pictures.T).max(axis=1) - _ALIKE_PICTURES))
    likely = np.min(margins, axis=0) + ranking.fields.get("gain", 0) >= 0
    return ranking.scored(ranking.scores + _LIKELY_FIRST * likely, likely=likely)


def _margins(cosines: Floats, least: float) -> Floats:
    """A modest cosine counts only if some photo leaves no doubt that the thing is there at all."""
    return cosines - (least if cosines.max() >= _PRESENT else max(least, _PRESENT))


def _pictures(search: Search) -> Floats | None:
    query = search.query
    return query.vectors(search.snapshot, search.column).astype("f4") if query.images else None


def _sum(terms: Sequence[Term]) -> Floats:
    """Several phrases to avoid must not outweigh those to find."""
    shares = {"not": 1 / np.sqrt(max(1, len(vectors_of(terms, "not"))))}
    parts = [_WEIGHTS[each.kind] * shares.get(each.kind, 1) * each.vector for each in terms]
    return np.sum(parts, axis=0, dtype=np.float32)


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
