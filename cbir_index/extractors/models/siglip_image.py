"""SigLIP 2's image tower, at the size that it was trained on or on a smaller grid of patches."""

import numpy as np

from cbir_index.arrays import Array
from cbir_index.extractors.models import siglip
from cbir_index.extractors.models.graph import Graph
from cbir_index.extractors.models.model import IMAGENET_DEVIATION, IMAGENET_MEAN
from cbir_index.extractors.models.recipes import Recipe
from cbir_index.extractors.models.transformer import (
    Affine,
    Encoder,
    patch_features,
    project_patches,
)
from cbir_index.extractors.models.weights import Weights

_PATCH = 16
_TRAINED_GRID = 14
# Rows and columns where the model keeps notes on the whole picture, whatever the patch shows: these
# tokens draw up to half of all attention. A smaller grid gets them as extra tokens, and takes the
# middle positions as they are. Interpolated positions lose both, and much accuracy with them.
REGISTERS = np.array([(0, 1), (0, 13), (2, 0), (2, 13), (3, 13), (10, 13), (11, 13)])


def build(weights: Weights, recipe: Recipe) -> list[bytes | bytearray]:
    graph, grid = Graph.of_image(recipe.side, siglip.OPSET), recipe.side // _PATCH
    encoder = siglip.siglip_encoder(graph)
    x = siglip.encode(
        encoder, weights, "vision_model", _tokens(graph, weights, grid, encoder.rotation)
    )
    unchanged = Affine(np.eye(siglip.WIDTH, dtype=np.float32), np.zeros(siglip.WIDTH))
    x = encoder.dense(
        x, encoder.absorb(Affine.read(weights, "vision_model.post_layernorm"), unchanged)
    )
    vector = _pool(Encoder(graph, siglip.HEADS, siglip.ACTIVATION), weights, x)
    patches = patch_features(graph, x, grid, first=0)
    mapped = graph.move_weights(recipe.fingerprint + recipe.suffixes[1])
    return [graph.finish(vector=vector, patches=patches), mapped]


def _tokens(graph: Graph, weights: Weights, grid: int, rotation: Array) -> str:
    """The patches row by row, then any registers, each with its position added."""
    kernel = weights["vision_model.embeddings.patch_embedding.weight"]
    bias = weights["vision_model.embeddings.patch_embedding.bias"]
    # The input is normalized as for ImageNet, and this model wants pixels from -1 to 1.
    bias = bias + (kernel * (2 * IMAGENET_MEAN - 1)).sum(axis=(1, 2, 3))
    x = project_patches(graph, np.tensordot(rotation.T, kernel * 2 * IMAGENET_DEVIATION, 1), grid)

    positions = weights["vision_model.embeddings.position_embedding.weight"]
    if grid != _TRAINED_GRID:
        middle = (_TRAINED_GRID - grid) // 2 + np.arange(grid)
        places = np.r_[
            (middle[:, None] * _TRAINED_GRID + middle).ravel(), REGISTERS @ [_TRAINED_GRID, 1]
        ]
        positions = positions[places]
        beneath = np.rint(REGISTERS * (grid - 1) / (_TRAINED_GRID - 1)).astype(np.int64)
        x = graph.add("Gather", x, np.r_[: grid * grid, beneath @ [grid, 1]], axis=1)
    return graph.add("Add", x, (positions + bias) @ rotation)


def _pool(encoder: Encoder, weights: Weights, x: str) -> str:
    """Attention of one learned query. As that is fixed, no token's key or value is computed."""
    add, head = encoder.graph.add, "vision_model.head"
    by_head = 3, siglip.HEADS, -1
    queries, keys, values = weights[f"{head}.attention.in_proj_weight"].reshape(
        *by_head, siglip.WIDTH
    )
    query_bias, _, value_bias = weights[f"{head}.attention.in_proj_bias"].reshape(by_head)
    query = queries @ weights[f"{head}.probe"].ravel() + query_bias
    interest = np.einsum("hd,hdw->wh", query, keys) / np.sqrt(query.shape[1])

    shares = add("Softmax", add("MatMul", x, interest), axis=1)
    means = add("MatMul", add("Transpose", shares, perm=[2, 0, 1]), x)
    attended = add("MatMul", means, values.transpose(0, 2, 1))
    attended = add("Add", add("Reshape", attended, np.array([1, -1])), value_bias.ravel())
    pooled = encoder.dense(attended, Affine.read(weights, f"{head}.attention.out_proj"))
    parts = (Affine.read(weights, f"{head}.{part}") for part in ("layernorm", "mlp.fc1", "mlp.fc2"))
    return encoder.feed_forward(pooled, *parts)
