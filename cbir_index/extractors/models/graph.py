"""A small builder of ONNX graphs."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from onnx import NodeProto, TensorProto, external_data_helper, helper, numpy_helper

from cbir_index.arrays import Array

# ONNX Runtime's own fused operators.
FUSED = "com.microsoft"
_IR_VERSION = 8
_LEAST_MAPPED_BYTES = 1 << 16
_MAPPING_ALIGNMENT = 1 << 16  # Windows's; other systems need less.


class Graph:
    """Nodes in running order, from one float input. Values are referred to by name."""

    def __init__(self, input: str, shape: Sequence[int], opset: int = 17) -> None:
        self.input, self._shape, self._opset = input, shape, opset
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    @classmethod
    def of_image(cls, side: int, opset: int = 17) -> Self:
        """A graph that follows the input convention of `model.py`."""
        return cls("image", [1, 3, side, side], opset)

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        """Append a node and name its result. Arrays among the inputs become constants."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def move_weights(self, file_name: str) -> bytearray:
        """The content of a file beside the graph's, which ONNX Runtime maps rather than reads."""
        content = bytearray()
        for constant in self._constants:
            if len(data := constant.raw_data) >= _LEAST_MAPPED_BYTES:
                external_data_helper.set_external_data(constant, file_name, len(content), len(data))
                constant.ClearField("raw_data")
                content += data + bytes(-len(data) % _MAPPING_ALIGNMENT)
        return content

    def finish(self, **outputs: str) -> bytes:
        """The serialized model, with these values as its outputs."""
        self._nodes += [helper.make_node("Identity", [outputs[name]], [name]) for name in outputs]
        graph = helper.make_graph(
            self._nodes,
            "cbir-index",
            [helper.make_tensor_value_info(self.input, TensorProto.FLOAT, self._shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", self._opset), helper.make_opsetid(FUSED, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return model.SerializeToString()

    def _constant(self, value: Array) -> str:
        name = f"constant_{len(self._constants)}"
        value = value.astype(np.float32) if value.dtype.kind == "f" else value
        self._constants.append(numpy_helper.from_array(value, name))
        return name
