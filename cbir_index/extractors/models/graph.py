"""A small builder of ONNX graphs that follow the input convention of `model.py`."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from cbir_index.arrays import Array

# ONNX Runtime's own fused operators.
FUSED = "com.microsoft"
_OPSETS = {"": 17, FUSED: 1}
_IR_VERSION = 8


class Graph:
    """Nodes in running order, from one square image. Values are referred to by name."""

    input = "image"

    def __init__(self, side: int) -> None:
        self._side = side
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        """Append a node and name its result. Arrays among the inputs become constants."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def finish(self, **outputs: str) -> bytes:
        """The serialized model, with these values as its outputs."""
        self._nodes += [helper.make_node("Identity", [outputs[name]], [name]) for name in outputs]
        shape = [1, 3, self._side, self._side]
        graph = helper.make_graph(
            self._nodes,
            "cbir-index",
            [helper.make_tensor_value_info(self.input, TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return model.SerializeToString()

    def _constant(self, value: Array) -> str:
        name = f"constant_{len(self._constants)}"
        value = value.astype(np.float32) if value.dtype.kind == "f" else value
        self._constants.append(numpy_helper.from_array(value, name))
        return name
