"""The retrieval paper's descriptors."""

from collections.abc import Sequence

import numpy as np

from cbir_index.arrays import Array, Pixels
from cbir_index.extractors.extractor import Columns, Extractor, Item
from cbir_index.formulas import retrieval

COLOR = "color"  # Eq. 5
EDGES = "edges"  # the packed edge map
COUNTS = "counts"  # how often each edge code occurs
CODES = "codes"  # those counts as a thermometer code


def edges_and_counts(pixels: Pixels) -> tuple[Array, Array]:
    edges = retrieval.edge_map(pixels)
    return retrieval.pack_edges(edges), retrieval.code_counts(retrieval.edge_codes(edges))


def _describe(items: Sequence[Item]) -> Columns:
    from cbir_index.extractors.thermometer import thermometer

    shapes = [item.shared(edges_and_counts) for item in items]
    edges, counts = map(np.stack, zip(*shapes, strict=True))
    colors = np.stack([retrieval.color_histogram(item.pixels) for item in items])
    return {COLOR: colors, EDGES: edges, COUNTS: counts, CODES: thermometer(counts)}


PAPER = Extractor("paper", 1, (COLOR, EDGES, COUNTS, CODES), _describe)
