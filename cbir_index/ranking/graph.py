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
    similarity = vectors @ vectors.T.copy()
    np.fill_diagonal(similarity, 0)
    count = min(_NEIGHBOURS, max(1, len(vectors) // 6))
    near = similarity >= np.partition(similarity, -count)[:, -count, None]
    links = np.maximum(similarity, 0, out=similarity)
    links *= links * links
    links *= np.where(near & near.T, np.float32(1), (near | near.T) * _ONE_SIDED)
    return links


def spread(links: Floats, seeds: Floats) -> Floats:
    """How much of the seeds' relevance reaches each node."""
    scale = 1 / np.sqrt(links.sum(axis=1) + 1e-9)
    reached = seeds
    for _ in range(_STEPS):
        reached = seeds + _RETAINED * scale * (links @ (scale * reached))
    return reached
