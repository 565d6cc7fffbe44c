"""The encoder layer that DINOv2 and both towers of SigLIP share, and ways to compute it."""

from typing import NamedTuple, Self

import numpy as np

from cbir_index.arrays import Array
from cbir_index.extractors.models.graph import FUSED, Graph
from cbir_index.extractors.models.weights import Weights

NORM_EPSILON = 1e-6
# Without VNNI, x86 adds pairs of uint8 × int8 products in 16 bits, and saturates silently.
# Weights within ±64 are the widest that cannot: 2 × 255 × 64 < 32768.
_WEIGHT_LIMIT = 64


class Affine(NamedTuple):
    """A dense layer's inputs × outputs matrix, or a normalization's gains; and its bias."""

    weight: Array
    bias: Array

    @classmethod
    def read(cls, weights: Weights, name: str, gain: Array | int = 1) -> Self:
        return cls(weights[f"{name}.weight"].T * gain, weights[f"{name}.bias"] * gain)

    def quantized(self) -> tuple[Array, Array]:
        """The matrix as 8-bit levels, and the size of a level in each column."""
        step = np.maximum(np.abs(self.weight).max(axis=0) / _WEIGHT_LIMIT, 1e-20)
        return np.rint(self.weight / step).astype(np.int8), step


class Layer(NamedTuple):
    attention_norm: Affine
    query: Affine
    key: Affine
    value: Affine
    attended: Affine
    hidden_norm: Affine
    hidden: Affine
    output: Affine


class Encoder:
    """Layers in float, on 1 × tokens × width values. Subclasses compute the products otherwise."""

    def __init__(self, graph: Graph, heads: int, activation: str) -> None:
        self.graph, self._heads, self._activation = graph, heads, activation

    def layer(self, x: str, layer: Layer, *, kept: Array | None = None) -> str:
        """With `kept`, the other tokens are attended to, and then left behind."""
        add = self.graph.add
        roles = self.read(x, layer.attention_norm, layer.query, layer.key, layer.value)
        attended = add("MultiHeadAttention", *roles, num_heads=self._heads, domain=FUSED)
        if kept is not None:
            x, attended = (add("Gather", each, kept, axis=1) for each in (x, attended))
        return self.feed_forward(add("Add", x, self.write(attended, layer.attended)), *layer[-3:])

    def feed_forward(self, x: str, norm: Affine, hidden: Affine, output: Affine) -> str:
        active = self.graph.add(self._activation, *self.read(x, norm, hidden), domain=FUSED)
        return self.graph.add("Add", x, self.write(active, output))

    def read(self, x: str, norm: Affine, *products: Affine) -> list[str]:
        """Dense layers on the normalized tokens."""
        normal = self.normalize(x, norm)
        return [self.dense(normal, each) for each in products]

    def write(self, x: str, product: Affine) -> str:
        """A dense layer whose result is added to the tokens."""
        return self.dense(x, product)

    def normalize(self, x: str, norm: Affine) -> str:
        return self.graph.add("LayerNormalization", x, *norm, epsilon=NORM_EPSILON)

    def dense(self, x: str, product: Affine) -> str:
        return self.graph.add("Add", self.graph.add("MatMul", x, product.weight), product.bias)


class IntegerEncoder(Encoder):
    """8-bit products, with one scale for all of an image's activations."""

    def dense(self, x: str, product: Affine) -> str:
        return self.graph.add(
            "DynamicQuantizeMatMul", x, *product.quantized(), "", product.bias, domain=FUSED
        )


def project_patches(graph: Graph, kernel: Array, grid: int) -> str:
    """The image's patches, row by row, through a width × 3 × side × side kernel."""
    width, _, side, _ = kernel.shape
    x = graph.add("Reshape", graph.input, np.array([3, grid, side, grid, side]))
    x = graph.add("Transpose", x, perm=[1, 3, 0, 2, 4])
    x = graph.add("Reshape", x, np.array([1, grid * grid, -1]))
    return graph.add("MatMul", x, kernel.reshape(width, -1).T)


def patch_features(graph: Graph, x: str, grid: int, first: int) -> str:
    """The tokens from `first` on, as 1 × width × grid × grid."""
    patches = graph.add("Gather", x, first + np.arange(grid * grid).reshape(grid, grid), axis=1)
    return graph.add("Transpose", patches, perm=[0, 3, 1, 2])
