"""SigLIP 2's vectors as they are, since phrases are comparable only with those."""

from cbir_index.arrays import Floats
from cbir_index.extractors.learned import ModelChoice
from cbir_index.extractors.words import text_vectors
from cbir_index.spaces.space import AnnIndex, Space

WORDS = "words"

# A phrase lies far from all pictures, so its best are spread over many lists and differ by little.
# Hence a wide reach, over codes that are scanned quickly: one bit a dimension loses 5% of the hits.
_ANN = AnnIndex(reach=0.2, factory="IVF{lists},PQ384x4fsr", inner_product=True)


def _encode(text: str) -> Floats:
    return text_vectors([text])[0]


def words_space(words: ModelChoice) -> Space:
    return Space(WORDS, (words.column,), project=None, ann=_ANN, encode_text=_encode)
