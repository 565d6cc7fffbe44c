"""A small FAISS index held in memory, for the nearest learned objects by Eq. 8."""

import faiss
import numpy as np

from cbir_index.arrays import Floats, Ints, Mask


class HistogramShortlist:
    def __init__(self, histograms: Floats) -> None:
        self._index = faiss.IndexFlat(histograms.shape[1], faiss.METRIC_L1)
        self._index.add(histograms)

    def nearest(self, query: Floats, count: int, allowed: Mask) -> Ints:
        """The allowed rows with the least sum of absolute differences from `query`."""
        bitmap = np.packbits(allowed, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
        _, rows = self._index.search(
            query[None], count, params=faiss.SearchParameters(sel=selector)
        )
        return rows[rows >= 0]
