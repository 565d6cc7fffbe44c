"""Graph re-ranking: relevance spreads from the query along the links between its candidates.

The graph is made for each search, so there is none to store or update. The method is manifold
ranking (Zhou and others, "Ranking on Data Manifolds", 2003) on mostly mutual neighbours.
"""

import numpy as np

from cbir_index.arrays import Floats

_NEIGHBOURS = 16
_ONE_SIDED = np.float32(0.13)  # the weight of a link that only one end asks for
_RETAINED = 0.97
_STEPS = 20


def neighbour_links(vectors: Floats) -> Floats:
    """Symmetric link weights between unit vectors."""
    # The copy selects a general product, which BLAS does faster than a symmetric one this small.
    links = vectors @ vectors.T.copy()
    np.fill_diagonal(links, 0)
    count = min(_NEIGHBOURS, max(1, len(vectors) // 6))
    # One scratch array serves throughout: fresh ones of this size cost more than the arithmetic.
    scratch = links.copy()
    scratch.partition(-count)
    near = links >= scratch[:, -count, None].clip(min=1e-6)
    links *= np.multiply(links, links, out=scratch)
    asked_back = near.T.copy()
    np.multiply(near | asked_back, _ONE_SIDED, out=scratch)
    links *= np.maximum(scratch, near & asked_back, out=scratch)
    return links


def spread(links: Floats, seeds: Floats) -> Floats:
    """How much of the seeds' relevance reaches each node."""
    scale = 1 / np.sqrt(links.sum(axis=1) + 1e-9)
    reached = seeds
    for _ in range(_STEPS):
        reached = seeds + _RETAINED * scale * (links @ (scale * reached))
    return reached
