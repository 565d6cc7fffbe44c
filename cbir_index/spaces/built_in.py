"""The spaces that a collection has unless more are given. Each follows those that it draws on."""

from cbir_index.extractors.learned import ModelChoice
from cbir_index.extractors.paper import CODES, COLOR, EDGES
from cbir_index.spaces.classic import CLASSIC_SPACE
from cbir_index.spaces.learned import learned_space
from cbir_index.spaces.space import Shortlisting, Space
from cbir_index.spaces.words import words_space

_REDUCED = Shortlisting(reach=0.1, factory="PCA128,IVF{lists},SQ8")
_PAPER_SPACES = [
    Space(COLOR, (COLOR,), project=None, metric="l2", shortlisting=_REDUCED),
    Space(EDGES, (EDGES,), project=None, metric="hamming", shortlisting=None),
    Space(CODES, (CODES,), project=None, metric="hamming", shortlisting=None),
]


def built_in_spaces(model: ModelChoice | None, words: ModelChoice | None) -> list[Space]:
    models = [each.column for each in (model, words) if each]
    spaces = [*_PAPER_SPACES, CLASSIC_SPACE, learned_space(models)]
    return [*spaces, words_space(words)] if words else spaces
