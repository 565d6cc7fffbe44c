"""SigLIP 2's pooling head for a single patch, read from the image tower's built graph.

Attention over one patch gives that patch all the weight, so what is left of it is two products,
and they fold into one. The head's feed-forward layer costs eight times that, and ranks no better.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from cbir_index.arrays import Floats


def patch_projection(graph: Path) -> Floats:
    """The matrix from a patch's features to its vector beside phrases. The last row is the bias."""
    model = onnx.load(graph, load_external_data=False).graph
    constants = {each.name: each for each in model.initializer}
    # `siglip_image._pool` has the only Softmax. After it come these constants, in this order.
    start = [node.op_type for node in model.node].index("Softmax")
    names = [name for node in model.node[start:] for name in node.input if name in constants]
    values, _, value_bias, output, output_bias = (
        numpy_helper.to_array(constants[name], str(graph.parent)) for name in names[:5]
    )
    return np.vstack([np.hstack([*values]) @ output, value_bias @ output + output_bias])
