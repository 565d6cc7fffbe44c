"""Reciprocal rank fusion (Cormack, Clarke and Büttcher, 2009). It needs no common scale."""

from dataclasses import replace

import numpy as np

from cbir_index.search.results import HIT_FIELDS
from cbir_index.search.scope import Ranking
from cbir_index.search.similarity import nearest, with_copies
from cbir_index.search.stage import Method, Search, through

_RANK_OFFSET = 60  # the paper's


class Fusion:
    """A first stage that joins the rankings of methods, or of spaces by their nearest items.

    A file takes its frame, and each field such as `box`, from the first ranking that has one.
    """

    def __init__(self, *parts: Method | str) -> None:
        self.methods = [
            Method(each, each, [nearest, with_copies]) if isinstance(each, str) else each
            for each in parts
        ]
        self.spaces = [space for each in self.methods for space in each.spaces]

    def __call__(self, search: Search, _: Ranking) -> Ranking:
        snapshot = search.snapshot
        parts = [
            through(each.stages, replace(search, space=each.space)).best_first(snapshot)
            for each in self.methods
        ]
        rows = np.concatenate([each.rows for each in parts])
        files, first = np.unique(snapshot.file_rows(rows), return_index=True)
        names = HIT_FIELDS & {name for each in parts for name in each.fields}
        scores, fields = np.zeros(len(files)), {name: np.full(len(files), None) for name in names}
        for part in reversed(parts):
            places = files.searchsorted(snapshot.file_rows(part.rows))
            ranks = 1 + np.searchsorted(-part.scores, -part.scores)  # Equal scores share one.
            scores[places] += 1 / (_RANK_OFFSET + ranks)
            for name in names & part.fields.keys():
                fields[name][places] = part.fields[name]
        depth = max(each.depth for each in parts)
        return Ranking(rows[first], scores, fields, depth, parts[0].query)
