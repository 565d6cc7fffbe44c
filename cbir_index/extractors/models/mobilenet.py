"""MobileNetV4-Conv-Small (Qin et al., 2024) from timm's weights, without its classifier."""

import numpy as np

from cbir_index.arrays import Array
from cbir_index.extractors.models.graph import Graph
from cbir_index.extractors.models.recipes import Recipe
from cbir_index.extractors.models.weights import Weights

_PLAIN_STAGES = ("blocks.0", "blocks.1")  # two convolutions each
_BOTTLENECK_STAGES = ("blocks.2", "blocks.3")  # six universal inverted bottlenecks each
_NORM_EPSILON = 1e-5


def build(weights: Weights, recipe: Recipe) -> list[bytes]:
    graph = Graph.of_image(recipe.side)

    def convolve(x: str, conv: str, norm: str, *, stride: int = 1, relu: bool = True) -> str:
        """A convolution with its batch normalization folded in."""
        kernel = weights[f"{conv}.weight"]
        gain = _norm_gain(weights, norm)
        channels, inputs, size, _ = kernel.shape
        x = graph.add(
            "Conv",
            x,
            kernel * gain[:, None, None, None],
            weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"],
            strides=[stride] * 2,
            pads=[size // 2] * 4,
            group=channels if inputs == 1 else 1,
        )
        return graph.add("Relu", x) if relu else x

    def bottleneck(source: str, block: str, *, stride: int) -> str:
        x = source
        # Either depthwise part may be absent; a block that strides always has the middle one.
        for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj"):
            if f"{block}.{part}.conv.weight" in weights:
                x = convolve(
                    x,
                    f"{block}.{part}.conv",
                    f"{block}.{part}.bn",
                    stride=stride if part == "dw_mid" else 1,
                    relu=part in ("pw_exp", "dw_mid"),
                )
        return graph.add("Add", x, source) if stride == 1 else x

    x = convolve(graph.input, "conv_stem", "bn1", stride=2)
    for stage in _PLAIN_STAGES:
        x = convolve(x, f"{stage}.0.conv", f"{stage}.0.bn1", stride=2)
        x = convolve(x, f"{stage}.1.conv", f"{stage}.1.bn1")
    for stage in _BOTTLENECK_STAGES:
        for block in range(6):
            x = bottleneck(x, f"{stage}.{block}", stride=1 if block else 2)
    patches = convolve(x, "blocks.4.0.conv", "blocks.4.0.bn1")

    # The root mean square lets an object outweigh a plain background, which the mean does not.
    pooled = graph.add("Sqrt", graph.add("GlobalAveragePool", graph.add("Mul", patches, patches)))
    vector = graph.add("MatMul", graph.add("Flatten", pooled), _compact_head(weights))
    return [graph.finish(vector=vector, patches=patches)]


def _norm_gain(weights: Weights, norm: str) -> Array:
    return weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + _NORM_EPSILON)


def _compact_head(weights: Weights) -> Array:
    """A 960 × 960 matrix that gives the same cosines as the head's linear map to 1,280 values."""
    head = weights["conv_head.weight"][:, :, 0, 0] * _norm_gain(weights, "norm_head")[:, None]
    return np.linalg.cholesky(head.T.astype(np.float64) @ head)
