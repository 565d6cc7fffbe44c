"""The nearest neighbours of many vectors at once, in time that grows about linearly."""

import faiss
import numpy as np

from cbir_index.arrays import Floats, Ints

_ROWS_A_LIST = 200
_LISTS_PROBED = 24  # So each vector meets about 5,000 others, however many there are.


def neighbours(vectors: Floats, asking: Ints, count: int) -> Ints:
    """For each of the rows `asking`, about its `count` nearest and itself. Gaps are -1."""
    vectors = np.ascontiguousarray(vectors, np.float32)
    lists = max(1, len(vectors) // _ROWS_A_LIST)
    index = faiss.index_factory(vectors.shape[1], f"IVF{lists},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 1, 40
    index.nprobe = _LISTS_PROBED
    index.train(vectors)
    index.add(vectors)
    return index.search(vectors[asking], count + 1)[1]
