"""The `classic` descriptor: 16 histograms of color, texture and edges, one byte a bin."""

from collections.abc import Sequence

from cbir_index.extractors.extractor import Columns, Extractor, Item
from cbir_index.extractors.paper import edges_and_counts

FEATURES = "features"


def _describe(items: Sequence[Item]) -> Columns:
    from cbir_index.extractors.histograms import classic_features

    counts = [item.shared(edges_and_counts)[1] for item in items]
    return {FEATURES: classic_features([item.pixels for item in items], counts)}


HISTOGRAMS = Extractor("classic", 1, (FEATURES,), _describe)
