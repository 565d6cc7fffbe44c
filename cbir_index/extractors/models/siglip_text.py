"""SigLIP 2's text tower, as files that are mapped rather than read. `text.py` runs them."""

import io

import numpy as np
from sentencepiece import SentencePieceProcessor

from cbir_index.arrays import Array
from cbir_index.extractors.models import siglip
from cbir_index.extractors.models.graph import Graph
from cbir_index.extractors.models.recipes import Recipe
from cbir_index.extractors.models.tokenizer import LENGTH
from cbir_index.extractors.models.transformer import Affine
from cbir_index.extractors.models.weights import Weights

_TOKEN = np.dtype([("step", np.float32), ("levels", np.int8, siglip.WIDTH)])
_TOKENS_AT_ONCE = 8192


def build(weights: Weights, recipe: Recipe) -> list[bytes | bytearray]:
    graph = Graph("tokens", [1, LENGTH, siglip.WIDTH], siglip.OPSET)
    encoder = siglip.siglip_encoder(graph)
    x = graph.add("Add", graph.input, weights["text_model.embeddings.position_embedding.weight"])
    x = graph.add("MatMul", x, encoder.rotation)
    x = siglip.encode(encoder, weights, "text_model", x, kept=np.array([LENGTH - 1]))
    head = encoder.absorb(
        Affine.read(weights, "text_model.final_layer_norm"), Affine.read(weights, "text_model.head")
    )
    vector = encoder.dense(x, head)
    mapped = graph.move_weights(recipe.fingerprint + recipe.suffixes[1])
    return [graph.finish(vector=vector), mapped, _npy(_tokens(weights)), _npy(_pieces(weights))]


def _tokens(weights: Weights) -> Array:
    """The table of token vectors, half of the download, in a quarter of its size."""
    runs = []
    for rows in weights.in_runs("text_model.embeddings.token_embedding.weight", _TOKENS_AT_ONCE):
        run = np.empty(len(rows), _TOKEN)
        run["step"] = np.abs(rows).max(axis=1) / 127
        run["levels"] = np.rint(rows / run["step"][:, None])
        runs.append(run)
    return np.concatenate(runs)


def _pieces(weights: Weights) -> Array:
    """The vocabulary, sorted for `Tokenizer`."""
    model = SentencePieceProcessor(model_proto=weights.companions[0].read_bytes())
    tokens = list(range(model.vocab_size()))
    texts = np.array([piece.encode() for piece in model.id_to_piece(tokens)])
    pieces = np.empty(len(texts), [("text", texts.dtype), ("token", "i4"), ("score", "f4")])
    pieces["text"], pieces["token"], pieces["score"] = texts, tokens, model.get_score(tokens)
    return pieces[np.argsort(texts)]


def _npy(array: Array) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()
