"""The extractors that a collection has unless more are given."""

from cbir_index.extractors.classic import HISTOGRAMS
from cbir_index.extractors.extractor import Extractor
from cbir_index.extractors.learned import ModelChoice, model_extractor
from cbir_index.extractors.metadata import METADATA
from cbir_index.extractors.paper import PAPER


def built_in_extractors(model: ModelChoice | None, words: ModelChoice | None) -> list[Extractor]:
    return [PAPER, HISTOGRAMS, METADATA, *map(model_extractor, filter(None, (model, words)))]
