"""Small steps on searches and rankings, which the stages of `hybrid` share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from cbir_index.arrays import Array, Ints, Mask
from cbir_index.search.scope import Ranking
from cbir_index.search.stage import Method, Search, through
from cbir_index.search.terms import encoded, phrases


def among(search: Search, files: Mask) -> Search:
    """The search, narrowed to these files."""
    return replace(search, allowed=files if search.allowed is None else search.allowed & files)


def picture_ranking(
    search: Search, method: Method, wanted: Sequence[str], avoided: Sequence[str]
) -> Ranking:
    """A method's ranking for these phrases in place of the typed ones, under the same marks."""
    query, snapshot = search.query, search.snapshot
    known = {each.given: each.vector for each in query.terms if each.kind != "sketch"}
    terms = [x._replace(vector=known.get(x.given, x.vector)) for x in phrases(wanted, avoided)]
    terms += [each for each in query.terms if each.kind == "sketch"]
    terms = encoded(snapshot, terms, method.name, method.spaces)
    query = query._replace(terms=terms, typed_hash=query.content_hash)
    return through(method.stages, replace(search, query=query, space=method.space))


def best_of(search: Search, ranking: Ranking, count: int) -> Ranking:
    if len(ranking.rows) > count:
        ranking = ranking.take(ranking.scores >= np.partition(ranking.scores, -count)[-count])
    return ranking.best_first(search.snapshot).take(slice(count))


def joined(rankings: list[Ranking]) -> Ranking:
    """All their rows, with the fields that reach the hits."""
    if not (rankings := [each for each in rankings if len(each.rows)]):
        return Ranking()
    names = {"likely", "matched", "box", "at", "similarity"}
    fields = {
        name: np.concatenate([x.fields.get(name, np.full(len(x.rows), None)) for x in rankings])
        for name in names.intersection(name for each in rankings for name in each.fields)
    }
    rows, scores = (np.concatenate([each[at] for each in rankings]) for at in (0, 1))
    return Ranking(rows, scores, fields, max(x.depth for x in rankings), rankings[0].query)


def at_places(seen: Ranking, places: Ints, files: Ints) -> Ranking:
    """A ranking's rows at these places. For -1 the file's own row stands, without fields."""
    fields = {x: np.r_[each.astype(object), [None]][places] for x, each in seen.fields.items()}
    rows = np.where(places < 0, files, np.append(seen.rows, 0)[places])
    return Ranking(rows, np.zeros(len(rows)), fields, query=seen.query)


def objects(values: Iterable[object]) -> Array:
    return np.fromiter(values, object)
