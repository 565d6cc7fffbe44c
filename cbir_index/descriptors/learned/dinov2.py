"""DINOv2 ViT-S/14 (Oquab et al., 2023) from the Transformers weights, with 8-bit products."""

import cv2
import numpy as np

from cbir_index.arrays import Array
from cbir_index.descriptors.learned.graph import FUSED, Graph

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

    def parameters(layer: str) -> tuple[Array, Array]:
        return weights[f"{layer}.weight"], weights[f"{layer}.bias"]

    def normalize(x: str, layer: str) -> str:
        return graph.add("LayerNormalization", x, *parameters(layer), epsilon=_NORM_EPSILON)

    def linear(x: str, matrix: Array, bias: Array) -> str:
        step = np.abs(matrix).max(axis=1).clip(min=1e-12) / _WEIGHT_LIMIT
        levels = np.rint(matrix.T / step).astype(np.int8)
        return graph.add("DynamicQuantizeMatMul", x, levels, step, "", bias, domain=FUSED)

    def add_branch(x: str, branch: str, layer: str, scale: str) -> str:
        """The residual step, with the layer scale folded into the branch's last product."""
        matrix, bias = parameters(layer)
        gain = weights[f"{scale}.lambda1"]
        return graph.add("Add", x, linear(branch, matrix * gain[:, None], bias * gain))

    def attend(x: str, block: str) -> str:
        normal = normalize(x, f"{block}.norm1")
        projections = [
            linear(normal, *parameters(f"{block}.attention.attention.{role}"))
            for role in ("query", "key", "value")
        ]
        mixed = graph.add("MultiHeadAttention", *projections, num_heads=_HEADS, domain=FUSED)
        return add_branch(x, mixed, f"{block}.attention.output.dense", f"{block}.layer_scale1")

    def feed_forward(x: str, block: str) -> str:
        hidden = linear(normalize(x, f"{block}.norm2"), *parameters(f"{block}.mlp.fc1"))
        hidden = graph.add("Gelu", hidden, domain=FUSED)
        return add_branch(x, hidden, f"{block}.mlp.fc2", f"{block}.layer_scale2")

    x = _tokens(graph, weights, grid)
    for layer in range(_LAYERS):
        block = f"encoder.layer.{layer}"
        x = feed_forward(attend(x, block), block)
    x = normalize(x, "layernorm")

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
