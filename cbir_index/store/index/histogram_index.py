"""A small FAISS index held in memory, for the nearest learned objects by Eq. 8."""

import faiss

from cbir_index.arrays import Floats, Ints, Mask
from cbir_index.store.index.vectors import search_allowed


class HistogramIndex:
    def __init__(self, histograms: Floats) -> None:
        self._index = faiss.IndexFlat(histograms.shape[1], faiss.METRIC_L1)
        self._index.add(histograms)

    def nearest(self, query: Floats, count: int, allowed: Mask) -> Ints:
        """The allowed rows with the least sum of absolute differences from `query`."""
        wanted = count + int((~allowed).sum())  # FAISS 1.13 takes no selector with this metric.
        rows = search_allowed(self._index, faiss.SearchParameters(), query, wanted, None)[1]
        return rows[allowed[rows]][:count]
