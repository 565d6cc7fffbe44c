"""What both towers of SigLIP 2 Base (Tschannen et al., 2025) have in common."""

from cbir_index.arrays import Array
from cbir_index.extractors.models.graph import Graph
from cbir_index.extractors.models.rotated import Exact, RotatedEncoder
from cbir_index.extractors.models.transformer import Affine, Layer
from cbir_index.extractors.models.weights import Weights

WIDTH = 768
HEADS = 12
ACTIVATION = "FastGelu"
OPSET = 23  # the first with RMSNormalization
_LAYERS = 12
_PARTS = (
    "layer_norm1",
    *(f"self_attn.{role}_proj" for role in ("q", "k", "v", "out")),
    "layer_norm2",
    "mlp.fc1",
    "mlp.fc2",
)


def siglip_encoder(graph: Graph) -> RotatedEncoder:
    return RotatedEncoder(graph, WIDTH, HEADS, ACTIVATION)


def encode(
    encoder: RotatedEncoder, weights: Weights, tower: str, x: str, kept: Array | None = None
) -> str:
    """Rotated tokens through all layers; the result is standardized, and holds only `kept`."""
    for number in range(_LAYERS):
        block = f"{tower}.encoder.layers.{number}"
        layer = Layer(*(Affine.read(weights, f"{block}.{part}") for part in _PARTS))
        if number == 0:  # Rounding this one product does more harm than rounding all the others.
            layer = layer._replace(hidden=Exact(*layer.hidden))
        x = encoder.layer(x, layer, kept=kept if number == _LAYERS - 1 else None)
    return encoder.standardize(x)
