"""Neighbours and k-means for many vectors at once, in time that grows about linearly."""

import faiss
import numpy as np

from cbir_index.arrays import Floats, Ints

_ROWS_A_LIST = 200
_LISTS_PROBED = 24  # So each vector meets about 5,000 others, however many there are.


def neighbours(vectors: Floats, asking: Ints, count: int) -> Ints:
    """For each of the rows `asking`, about its `count` nearest and itself. Gaps are -1."""
    return nearest_among(vectors, vectors[asking], count + 1)[1]


def nearest_among(vectors: Floats, queries: Floats, count: int) -> tuple[Floats, Ints]:
    """The inner products and rows of about the `count` nearest to each query. Gaps are -1."""
    vectors = np.ascontiguousarray(vectors, np.float32)
    lists = len(vectors) // _ROWS_A_LIST
    if lists <= _LISTS_PROBED:
        return faiss.knn(queries, vectors, count, faiss.METRIC_INNER_PRODUCT)
    index = faiss.index_factory(vectors.shape[1], f"IVF{lists},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 1, 40
    index.nprobe = _LISTS_PROBED
    index.train(vectors)
    index.add(vectors)
    return index.search(queries, count)


def k_means(vectors: Floats, start: Floats, steps: int) -> Floats:
    """The centres of spherical k-means, from these first ones."""
    means = faiss.Kmeans(
        vectors.shape[1],
        len(start),
        niter=steps,
        spherical=True,
        min_points_per_centroid=1,
        max_points_per_centroid=len(vectors),
    )
    means.train(vectors, init_centroids=start)
    return means.centroids
