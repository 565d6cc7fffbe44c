"""The spaces that a collection has unless more are given. Each follows those that it draws on."""

from collections.abc import Mapping

from cbir_index.extractors.learned import ModelChoice, embedding_models
from cbir_index.extractors.paper import CODES, COLOR, EDGES
from cbir_index.spaces.classic import CLASSIC_SPACE
from cbir_index.spaces.learned import learned_space
from cbir_index.spaces.regions import regions_space
from cbir_index.spaces.space import AnnIndex, Space
from cbir_index.spaces.words import words_space

_REDUCED = AnnIndex(reach=0.1, factory="PCA128,IVF{lists},SQ8")
_PAPER_SPACES = [
    Space(COLOR, (COLOR,), project=None, metric="l2", ann=_REDUCED),
    Space(EDGES, (EDGES,), project=None, metric="hamming", ann=None),
    Space(CODES, (CODES,), project=None, metric="hamming", ann=None),
]


def built_in_spaces(models: Mapping[str, ModelChoice]) -> list[Space]:
    learned = learned_space([each.column for each in embedding_models(models)])
    spaces = [*_PAPER_SPACES, CLASSIC_SPACE, learned]
    words = models.get("words")
    return [*spaces, words_space(words), regions_space(words)] if words else spaces
