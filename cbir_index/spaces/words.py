"""SigLIP 2's vectors as they are, since phrases are comparable only with those."""

from cbir_index.extractors.learned import ModelChoice
from cbir_index.spaces.space import Shortlisting, Space

WORDS = "words"

_SHORTLISTING = Shortlisting(inner_product=True)


def words_space(words: ModelChoice) -> Space:
    return Space(WORDS, (words.column,), project=None, shortlisting=_SHORTLISTING)
