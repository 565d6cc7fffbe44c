"""Which images are worth a look as copies of a query, or of each other."""

import numpy as np

from cbir_index.arrays import Ints, Pixels
from cbir_index.copies.matching.global_descriptors import LAYOUT, PALETTE, eight_views
from cbir_index.extractors.paper import COLOR, EDGES
from cbir_index.formulas.retrieval import edge_map, pack_edges
from cbir_index.search.query import describe_pixels
from cbir_index.search.scope import Scope
from cbir_index.spaces.classic import CLASSIC
from cbir_index.store.index.neighbours import neighbours
from cbir_index.store.index.snapshot import Snapshot

_CLASSIC_PARTNERS, _PALETTE_PARTNERS, _LAYOUT_PARTNERS = 5, 14, 3
_POOL = 400  # from each FAISS index, to be sorted by palette
_BY_PALETTE = 20  # and k more
_BY_VIEW = 2


def partners(snapshot: Snapshot, rows: Ints, asking: Ints) -> Ints:
    """For each of the positions `asking` in `rows`, the positions of its likely copies, or -1."""
    found = [neighbours(snapshot.take(CLASSIC, rows), asking, _CLASSIC_PARTNERS)]
    for descriptor, count in (PALETTE, _PALETTE_PARTNERS), (LAYOUT, _LAYOUT_PARTNERS):
        vectors = descriptor.whitened(snapshot, rows)
        found.append(neighbours(vectors, asking, count))
    return np.hstack(found)


def candidates(scope: Scope, pixels: Pixels) -> Ints:
    """The rows that may be copies of a working image, whichever of the two was edited."""
    snapshot = scope.snapshot
    if scope.exhaustive or not snapshot.covered(CLASSIC).any():
        rows = np.flatnonzero(snapshot.live)
        return rows[scope.admits(rows)]
    description = describe_pixels(snapshot, pixels, CLASSIC)
    whole = scope.candidates(CLASSIC, description[CLASSIC], _POOL)[0]
    found = [whole[: _BY_VIEW + scope.k // 2]]
    edges = [pack_edges(edge_map(np.ascontiguousarray(view))) for view in eight_views(pixels)]
    found.append(scope.candidates(EDGES, np.stack(edges), _BY_VIEW)[0])
    pool = [whole, scope.candidates(COLOR, description[COLOR], _POOL)[0]]
    for variant in _variants(pixels):
        vector = describe_pixels(snapshot, np.ascontiguousarray(variant), CLASSIC)[CLASSIC]
        pool.append(scope.candidates(CLASSIC, vector, _POOL // 8)[0])
        found.append(pool[-1][:_BY_VIEW])
    rows = np.unique(np.concatenate(pool))
    rows = rows[snapshot.has(COLOR, rows) & snapshot.has(CLASSIC, rows)]
    wanted = PALETTE.derive({name: vector[None] for name, vector in description.items()})[0]
    order = np.argsort(-PALETTE.vectors(snapshot, rows) @ wanted, kind="stable")
    found.append(rows[order[: _BY_PALETTE + scope.k]])
    return np.unique(np.concatenate(found))


def _variants(pixels: Pixels) -> list[Pixels]:
    """What edits of the query look like: nine crops, a grey one, and a sideways one."""
    height, width = pixels.shape[:2]
    crops = [
        pixels[top : top + height * 3 // 5 + 1, left : left + width * 3 // 5 + 1]
        for top in (0, height // 5, height * 2 // 5)
        for left in (0, width // 5, width * 2 // 5)
    ]
    return [*crops, pixels[..., [1, 1, 1]], pixels.swapaxes(0, 1)]
