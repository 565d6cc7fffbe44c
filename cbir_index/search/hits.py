"""A ranking as the hits that users see."""

import math
import os
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np

from cbir_index.extractors.paper import COLOR
from cbir_index.records import Hit
from cbir_index.search.paper import color_distances, shape_agreements
from cbir_index.search.scope import Ranking
from cbir_index.search.stage import Search
from cbir_index.store.feedback import Feedback

HIT_FIELDS = frozenset(each.name for each in fields(Hit))


def make_hits(
    search: Search,
    ranking: Ranking,
    feedback: Feedback,
    attached: Callable[[list[int]], list[dict[str, Any]]] | None = None,
) -> list[Hit]:
    snapshot, rows = search.snapshot, ranking.rows
    entries, paths = snapshot.entries(rows), snapshot.paths(rows)
    columns: dict[str, Any] = {
        "rank": range(1, len(rows) + 1),
        "path": paths,
        "score": ranking.scores.tolist(),
        "selection_rate": feedback.selection_rates(entries["key"]).tolist(),
        "missing": [not os.path.exists(path) for path in paths],
        "at": [None if math.isnan(at) else round(at, 3) for at in entries["at"].tolist()],
        "taken_at": snapshot.facts(rows)["taken_at"].tolist(),
        **{name: entries[name].tolist() for name in ("image_id", "width", "height", "bytes")},
        **{name: each.tolist() for name, each in ranking.fields.items() if name in HIT_FIELDS},
    }
    if attached:
        columns["attached"] = attached(entries["image_id"].tolist())
    images = search.query.images
    measured = snapshot.has(COLOR, rows) & bool(images)
    measured &= all(image.column(snapshot, COLOR) is not None for image in images)
    for name, formula in ("shape_agreement", shape_agreements), ("color_distance", color_distances):
        columns[name] = np.full(len(rows), None)
        if measured.any():
            columns[name][measured] = formula(search, rows[measured])
    return [
        Hit(**dict(zip(columns, each, strict=True))) for each in zip(*columns.values(), strict=True)
    ]
