"""What a refined search does with marks, beyond the feedback that every search gets."""

import numpy as np

from cbir_index.arrays import Array
from cbir_index.search.methods import FORMULA_METHODS
from cbir_index.search.query import Query, image_of_row
from cbir_index.search.scope import Scope
from cbir_index.spaces.spaces import LEARNED


def with_marks(scope: Scope, query: Query, members: Array, method: str) -> tuple[Scope, Query]:
    """Rejected hits leave. Selected ones join the query where the method would not use them."""
    snapshot, marks = scope.snapshot, members[members["image_id"] > 0]
    marks = marks[np.argsort(-marks["search"], kind="stable")]
    marks = marks[np.unique(marks["key"], return_index=True)[1]]  # the latest on each image
    rejected = snapshot.find(marks["key"][marks["weight"] < 0])[1]
    scope = scope._replace(left_out=np.union1d(scope.left_out, rejected))
    if method in FORMULA_METHODS or not query.images:
        selected = snapshot.find(marks["key"][marks["weight"] > 0])[1]
        examples = [image_of_row(snapshot, row, learned=method == LEARNED) for row in selected]
        query = Query([*query.images, *examples])
    return scope, query
