"""DINOv2 ViT-S/14 (Oquab et al., 2023) from the Transformers weights, with 8-bit products."""

import cv2
import numpy as np

from cbir_index.arrays import Array
from cbir_index.extractors.models.graph import FUSED, Graph

_LAYERS = 12
_HEADS = 6
_WIDTH = 384
_PATCH = 14
_NORM_EPSILON = 1e-6
# Without VNNI, x86 adds pairs of uint8 × int8 products in 16 bits, and saturates silently.
# Weights within ±64 are the widest that cannot: 2 × 255 × 64 < 32768.
_WEIGHT_LIMIT = 64


def build(weights: dict[str, Array], side: int) -> bytes:
    graph = Graph(side)
    grid = side // _PATCH
    x = _tokens(graph, weights, grid)
    for layer in range(_LAYERS):
        # The first layer stays in float: rounding there moves a few images' vectors far.
        x = _layer(graph, weights, x, f"encoder.layer.{layer}", quantized=layer > 0)
    x = _normalize(graph, weights, x, "layernorm")

    vector = graph.add("Gather", x, np.array(0), axis=1)
    patches = graph.add("Gather", x, 1 + np.arange(grid * grid).reshape(grid, grid), axis=1)
    return graph.finish(vector=vector, patches=graph.add("Transpose", patches, perm=[0, 3, 1, 2]))


def _tokens(graph: Graph, weights: dict[str, Array], grid: int) -> str:
    """The class token, then the patches row by row, each with its position added."""
    projection = "embeddings.patch_embeddings.projection"
    x = graph.add("Reshape", graph.input, np.array([3, grid, _PATCH, grid, _PATCH]))
    x = graph.add("Transpose", x, perm=[1, 3, 0, 2, 4])
    x = graph.add("Reshape", x, np.array([1, grid * grid, -1]))
    x = graph.add("MatMul", x, weights[f"{projection}.weight"].reshape(_WIDTH, -1).T)

    positions = weights["embeddings.position_embeddings"]
    trained = round((positions.shape[1] - 1) ** 0.5)
    planes = positions[0, 1:].T.reshape(_WIDTH, trained, trained)
    resized = [cv2.resize(plane, (grid, grid), interpolation=cv2.INTER_CUBIC) for plane in planes]
    x = graph.add("Add", x, np.reshape(resized, (_WIDTH, -1)).T + weights[f"{projection}.bias"])
    return graph.add("Concat", weights["embeddings.cls_token"] + positions[:, :1], x, axis=1)


def _layer(graph: Graph, weights: dict[str, Array], x: str, block: str, *, quantized: bool) -> str:
    def linear(source: str, name: str, scale: str | None = None) -> str:
        """A dense layer, with the layer scale that follows it folded in."""
        gain = weights[f"{block}.{scale}.lambda1"] if scale else 1
        matrix = weights[f"{block}.{name}.weight"].T * gain
        bias = weights[f"{block}.{name}.bias"] * gain
        if not quantized:
            return graph.add("Add", graph.add("MatMul", source, matrix), bias)
        step = np.abs(matrix).max(axis=0) / _WEIGHT_LIMIT
        levels = np.rint(matrix / step).astype(np.int8)
        return graph.add("DynamicQuantizeMatMul", source, levels, step, "", bias, domain=FUSED)

    normal = _normalize(graph, weights, x, f"{block}.norm1")
    roles = [linear(normal, f"attention.attention.{role}") for role in ("query", "key", "value")]
    attended = graph.add("MultiHeadAttention", *roles, num_heads=_HEADS, domain=FUSED)
    x = graph.add("Add", x, linear(attended, "attention.output.dense", "layer_scale1"))

    normal = _normalize(graph, weights, x, f"{block}.norm2")
    hidden = graph.add("Gelu", linear(normal, "mlp.fc1"), domain=FUSED)
    return graph.add("Add", x, linear(hidden, "mlp.fc2", "layer_scale2"))


def _normalize(graph: Graph, weights: dict[str, Array], x: str, name: str) -> str:
    gain, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
    return graph.add("LayerNormalization", x, gain, bias, epsilon=_NORM_EPSILON)
