"""A ranking as the hits that users see."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.extractors.paper import COLOR
from cbir_index.search.results import HIT_FIELDS, Hit
from cbir_index.search.scope import Ranking
from cbir_index.search.stage import Search
from cbir_index.search.stages.paper import color_distances, shape_agreements
from cbir_index.store.state.feedback import Feedback

# The user's own columns for each of some image ids.
AttachedTo: TypeAlias = Callable[[list[int]], list[dict[str, Any]]]


def make_hits(
    search: Search, ranking: Ranking, feedback: Feedback, attached: AttachedTo | None = None
) -> list[Hit]:
    return next(hits_of_all([(search, ranking)], feedback, attached))


def hits_of_all(
    ranked: Sequence[tuple[Search, Ranking]], feedback: Feedback, attached: AttachedTo | None
) -> Iterator[list[Hit]]:
    """For one search or more on one snapshot. What is known of the files is looked up once."""
    if not ranked:
        return
    snapshot, rows = ranked[0][0].snapshot, np.concatenate([each.rows for _, each in ranked])
    entries, paths = snapshot.entries(rows), snapshot.paths(rows)
    of_files: dict[str, Any] = {
        "path": paths,
        "content_hash": [digest.decode() for digest in entries["hash"].tolist()],
        "selection_rate": feedback.selection_rates(entries["key"]).tolist(),
        "missing": [not os.path.exists(path) for path in paths],
        "taken_at": snapshot.facts(rows)["taken_at"].tolist(),
        **{name: entries[name].tolist() for name in ("image_id", "width", "height", "bytes")},
    }
    if attached:
        of_files["attached"] = attached(of_files["image_id"])
    start = 0
    for search, ranking in ranked:
        part = slice(start, start := start + len(ranking.rows))
        times = ranking.times(snapshot).tolist()
        columns = {
            "rank": range(1, len(ranking.rows) + 1),
            "score": ranking.scores.tolist(),
            **{name: values[part] for name, values in of_files.items()},
            "at": [None if math.isnan(at) else round(at, 3) for at in times],
            **shown_fields(ranking),
            **_paper_measures(search, ranking.rows),
        }
        values = zip(*columns.values(), strict=True)
        yield [Hit(**dict(zip(columns, each, strict=True))) for each in values]


def shown_fields(ranking: Ranking) -> dict[str, list[Any]]:
    """The fields that reach the hits as they are."""
    return {x: each.tolist() for x, each in ranking.fields.items() if x in HIT_FIELDS and x != "at"}


def _paper_measures(search: Search, rows: Ints) -> dict[str, Any]:
    snapshot, images, columns = search.snapshot, search.query.images, {}
    measured = snapshot.has(COLOR, rows) & bool(images)
    measured &= all(image.column(snapshot, COLOR) is not None for image in images)
    for name, formula in ("shape_agreement", shape_agreements), ("color_distance", color_distances):
        columns[name] = np.full(len(rows), None)
        if measured.any():
            columns[name][measured] = formula(search, rows[measured])
    return columns
