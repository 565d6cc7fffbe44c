"""8-bit products for a transformer in which a few channels and tokens dwarf the rest.

The tokens are kept in a rotated basis (as in QuaRot, Ashkboos et al., 2024), which spreads every
large channel over all. The rotation is folded into the weights, so it costs nothing to run.
"""

import numpy as np

from cbir_index.arrays import Array
from cbir_index.extractors.models.graph import FUSED, Graph
from cbir_index.extractors.models.transformer import NORM_EPSILON, Affine, Encoder

# Normalized and rotated values are nearly Gaussian with deviation 1, and are cut off at five.
_STEP = np.array(5 / 127)
_ZERO = np.array(128, np.uint8)
_LEAST_PEAK = np.array(0.2)  # above the depth of GELU's dip, which is 0.17


def rotation(width: int) -> Array:
    """The discrete cosine transform without its constant term, so it also takes away the mean."""
    places = np.arange(width)
    basis = np.cos(np.pi / width * np.outer(places + 0.5, places)) * np.sqrt(2 / width)
    return (basis * (places > 0)).astype(np.float32)


class Exact(Affine):
    """A product that `RotatedEncoder.read` leaves in float."""


class RotatedEncoder(Encoder):
    """Its layers take and give tokens that are multiplied by `rotation`."""

    def __init__(self, graph: Graph, width: int, heads: int, activation: str) -> None:
        super().__init__(graph, heads, activation)
        self.rotation = rotation(width)

    def standardize(self, x: str) -> str:
        """A layer normalization without its gain and bias, which `absorb` moves to the reader."""
        return self.graph.add(
            "RMSNormalization", x, np.ones(len(self.rotation)), epsilon=NORM_EPSILON
        )

    def absorb(self, norm: Affine, product: Affine) -> Affine:
        weight = self.rotation.T @ (norm.weight[:, None] * product.weight)
        return Affine(weight, norm.bias @ product.weight + product.bias)

    def read(self, x: str, norm: Affine, *products: Affine) -> list[str]:
        add, x = self.graph.add, self.standardize(x)
        if any(isinstance(each, Exact) for each in products):
            return [self.dense(x, self.absorb(norm, each)) for each in products]
        # The last ONNX Runtime for Intel Macs lacks this opset's standard operator.
        levels = add("QuantizeLinear", x, _STEP, _ZERO, domain=FUSED)

        def dense(product: Affine) -> str:
            matrix, steps = product.quantized()
            inputs = levels, matrix, _STEP, steps, _ZERO, "", product.bias
            return add("MatMulIntegerToFloat", *inputs, domain=FUSED)

        return [dense(self.absorb(norm, each)) for each in products]

    def write(self, x: str, product: Affine) -> str:
        """These inputs are not normalized, so each token is scaled by its own largest value."""
        add = self.graph.add
        rotated = Affine(product.weight @ self.rotation, product.bias @ self.rotation)
        peak = add("Max", add("ReduceMax", add("Abs", x), np.array([-1])), _LEAST_PEAK)
        scaled = add("Mul", x, add("Reciprocal", peak))
        result = add("DynamicQuantizeMatMul", scaled, *rotated.quantized(), domain=FUSED)
        return add("Add", add("Mul", result, peak), rotated.bias)
