"""The extractors that a collection has unless more are given."""

from collections.abc import Mapping

from cbir_index.extractors.classic import HISTOGRAMS
from cbir_index.extractors.extractor import Extractor
from cbir_index.extractors.keypoints import KEYPOINTS
from cbir_index.extractors.learned import ModelChoice, embedding_models, model_extractor
from cbir_index.extractors.metadata import METADATA
from cbir_index.extractors.paper import PAPER
from cbir_index.extractors.quality import QUALITY
from cbir_index.extractors.region_features.extractor import region_extractor
from cbir_index.extractors.regions import regions_extractor
from cbir_index.extractors.writing.extractor import OCR, writing_extractor


def built_in_extractors(models: Mapping[str, ModelChoice]) -> list[Extractor]:
    always = [PAPER, HISTOGRAMS, METADATA]
    chosen = [model_extractor(each) for each in embedding_models(models)]
    chosen += [writing_extractor(models[OCR])] if OCR in models else []
    chosen += [regions_extractor(models["words"])] if "words" in models else []
    on_demand = [region_extractor(each) for each in (None, *embedding_models(models))]
    return [*always, *chosen, KEYPOINTS, QUALITY, *on_demand]
