"""Storing a graph's weights in fewer bits. ONNX Runtime widens them again as it loads the graph."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# Smaller tensors are biases and tables, where every bit counts and few are saved.
MIN_SIZE = 4096
# A tensor whose typical weight is fewer int8 steps than this from zero would lose too much.
MIN_STEPS = 8


def shrink(graph: Path, *, int8: bool = False) -> None:
    """To float16, or with `int8`, to that wherever it is fine enough."""
    model = onnx.load(graph)
    nodes = []
    for tensor in list(model.graph.initializer):
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        if weights.dtype != np.float32 or weights.size < MIN_SIZE:
            continue
        stored, wide, scale = (f"{name}.{part}" for part in ("stored", "wide", "scale"))
        step = np.abs(weights).max() / 127
        if int8 and np.median(np.abs(weights)) > MIN_STEPS * step:
            tensor.CopyFrom(numpy_helper.from_array(np.rint(weights / step).astype("i1"), stored))
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(step), scale))
            nodes.append(helper.make_node("Cast", [stored], [wide], to=TensorProto.FLOAT))
            nodes.append(helper.make_node("Mul", [wide, scale], [name]))
        else:
            tensor.CopyFrom(numpy_helper.from_array(weights.astype(np.float16), stored))
            nodes.append(helper.make_node("Cast", [stored], [name], to=TensorProto.FLOAT))
    for node in reversed(nodes):
        model.graph.node.insert(0, node)
    onnx.save(model, graph)
