"""Everything that is computed from one working image, by column name."""

from typing import TypeAlias

from cbir_index.arrays import Array, Pixels
from cbir_index.extractors.classic import classic_features
from cbir_index.extractors.thermometer import thermometer
from cbir_index.formulas import retrieval

# One vector for each column; or, for several images, one row of each for every image.
Description: TypeAlias = dict[str, Array]

COLOR = "color"  # Eq. 5
EDGES = "edges"  # the packed edge map
COUNTS = "counts"  # how often each edge code occurs
CODES = "codes"  # those counts as a thermometer code
FEATURES = "features"  # the `classic` histograms
MODEL_PREFIX = "model-"


def model_column(fingerprint: str) -> str:
    """Named by the fingerprint, so that another model's vectors are never taken for this one's."""
    return MODEL_PREFIX + fingerprint


def describe(pixels: Pixels) -> Description:
    """All columns that need no model."""
    edges = retrieval.edge_map(pixels)
    counts = retrieval.code_counts(retrieval.edge_codes(edges))
    return {
        COLOR: retrieval.color_histogram(pixels),
        EDGES: retrieval.pack_edges(edges),
        COUNTS: counts,
        CODES: thermometer(counts),
        FEATURES: classic_features(pixels, counts),
    }
