"""Float graphs store their weights in 16 bits, which halves the file, and compute in 32.

onnxruntime folds the Cast behind each weight as it loads. TensorRT 8.2 takes a convolution's
weights only as a plain initializer, so it gets the graph from `load_widened`.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SUFFIX = ".half"
# Smaller tensors save little. The first convolution is among them, with weights too fine to round.
LEAST_VALUES = 1024


def narrow(graph: onnx.GraphProto) -> None:
    for tensor in graph.initializer:
        weights, name = numpy_helper.to_array(tensor), tensor.name
        is_large = tensor.data_type == TensorProto.FLOAT and weights.size >= LEAST_VALUES
        if is_large and np.abs(weights).max() <= np.finfo(np.float16).max:
            tensor.CopyFrom(numpy_helper.from_array(weights.astype(np.float16), name + SUFFIX))
            cast = helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT)
            graph.node.insert(0, cast)


def load_widened(path: Path) -> onnx.ModelProto:
    model = onnx.load(str(path))
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in list(model.graph.node):
        if node.op_type == "Cast" and node.input[0] == node.output[0] + SUFFIX:
            tensor = tensors[node.input[0]]
            weights = numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(weights, node.output[0]))
            model.graph.node.remove(node)
    return model
