"""A ranking as the hits that users see."""

import numpy as np

from cbir_index.records import Hit
from cbir_index.search.paper import ShapeRule, color_distances, shape_agreements
from cbir_index.search.query import Query
from cbir_index.search.scope import FeedbackView, Ranking, Scope


def make_hits(
    scope: Scope, query: Query, ranking: Ranking, rule: ShapeRule, feedback: FeedbackView
) -> list[Hit]:
    """With several query images, Eqs. 7 and 8 give the best value against any of them."""
    rows, entries = ranking.rows, scope.snapshot.entries(ranking.rows)
    shapes = colors = [None] * len(rows)
    if descriptions := [image.description for image in query.images]:
        shapes = np.max(
            [shape_agreements(scope, each, rows, rule) for each in descriptions], 0
        ).tolist()
        colors = np.min([color_distances(scope, each, rows) for each in descriptions], 0).tolist()
    fields = zip(
        scope.snapshot.paths(rows),
        ranking.scores.tolist(),
        shapes,
        colors,
        feedback.selection_rates(entries).tolist(),
        entries["image_id"].tolist(),
        strict=True,
    )
    return [Hit(rank, *values) for rank, values in enumerate(fields, start=1)]
