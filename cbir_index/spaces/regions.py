"""The bits of each picture's regions, as they are stored."""

from cbir_index.extractors.learned import ModelChoice
from cbir_index.extractors.regions import regions_extractor
from cbir_index.spaces.space import Space

REGIONS = "regions"


def regions_space(words: ModelChoice) -> Space:
    """It has no ANN index, since the whole pictures' space names the candidates."""
    return Space(REGIONS, regions_extractor(words).columns[:1], None, metric="hamming", ann=None)
