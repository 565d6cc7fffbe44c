"""DINOv2 ViT-S/14 (Oquab et al., 2023) from the Transformers weights, with 8-bit products."""

import cv2
import numpy as np

from cbir_index.extractors.models.graph import Graph
from cbir_index.extractors.models.recipes import Recipe
from cbir_index.extractors.models.transformer import (
    Affine,
    Encoder,
    IntegerEncoder,
    Layer,
    patch_features,
    project_patches,
)
from cbir_index.extractors.models.weights import Weights

_LAYERS = 12
_HEADS = 6
_WIDTH = 384
_PATCH = 14


def build(weights: Weights, recipe: Recipe) -> list[bytes]:
    graph, grid = Graph.of_image(recipe.side), recipe.side // _PATCH
    exact, integer = Encoder(graph, _HEADS, "Gelu"), IntegerEncoder(graph, _HEADS, "Gelu")
    x = _tokens(graph, weights, grid)
    for number in range(_LAYERS):
        # The first layer stays in float: rounding there moves a few images' vectors far.
        x = (integer if number else exact).layer(x, _layer(weights, f"encoder.layer.{number}"))
    x = exact.normalize(x, Affine.read(weights, "layernorm"))
    vector = graph.add("Gather", x, np.array(0), axis=1)
    return [graph.finish(vector=vector, patches=patch_features(graph, x, grid, first=1))]


def _tokens(graph: Graph, weights: Weights, grid: int) -> str:
    """The class token, then the patches row by row, each with its position added."""
    projection = "embeddings.patch_embeddings.projection"
    x = project_patches(graph, weights[f"{projection}.weight"], grid)
    positions = weights["embeddings.position_embeddings"]
    trained = round((positions.shape[1] - 1) ** 0.5)
    planes = positions[0, 1:].T.reshape(_WIDTH, trained, trained)
    resized = [cv2.resize(plane, (grid, grid), interpolation=cv2.INTER_CUBIC) for plane in planes]
    x = graph.add("Add", x, np.reshape(resized, (_WIDTH, -1)).T + weights[f"{projection}.bias"])
    return graph.add("Concat", weights["embeddings.cls_token"] + positions[:, :1], x, axis=1)


def _layer(weights: Weights, block: str) -> Layer:
    def read(name: str, scale: str | None = None) -> Affine:
        """With the layer scale that follows it folded in."""
        gain = weights[f"{block}.{scale}.lambda1"] if scale else 1
        return Affine.read(weights, f"{block}.{name}", gain)

    return Layer(
        attention_norm=read("norm1"),
        query=read("attention.attention.query"),
        key=read("attention.attention.key"),
        value=read("attention.attention.value"),
        attended=read("attention.output.dense", "layer_scale1"),
        hidden_norm=read("norm2"),
        hidden=read("mlp.fc1"),
        output=read("mlp.fc2", "layer_scale2"),
    )
