"""Region features as an on-demand extractor. Every command imports this, so it imports little."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cbir_index.extractors.extractor import Columns, Extractor, Item
from cbir_index.extractors.learned import ModelChoice, model_output
from cbir_index.extractors.region_features.record import NO_MODEL

NAME = "region-features"
VERSION = 1  # Raise it whenever the features change: every indexed file is then read again.


def region_extractor(model: ModelChoice | None) -> Extractor:
    """Its one column holds each picture's packed `RegionFeatures`."""
    name = f"{NAME}-{model.fingerprint}" if model else NAME
    return Extractor(name, VERSION, (name,), partial(_describe, name, model), on_demand=True)


def _describe(column: str, model: ModelChoice | None, items: Sequence[Item]) -> Columns:
    from cbir_index.extractors.region_features.regions import FeatureExtractor

    packed = []
    for item in items:
        output = model_output(model, item) if model else NO_MODEL
        size = item.picture.width, item.picture.height
        packed.append(FeatureExtractor(item.pixels, output, size).features.packed())
    return {column: np.array(packed, object)}
