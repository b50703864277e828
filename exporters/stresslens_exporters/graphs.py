"""Writing a network as an ONNX graph that is compressed, and checked against the network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from stresslens.files import atomic_write
from stresslens_exporters.torch_export import Input, to_onnx
from stresslens_models.folder import ModelError
from stresslens_models.runtime import Session

# Smaller tensors are biases and tables, where every bit counts and few are saved.
MIN_SIZE = 4096
# A tensor whose typical weight is fewer int8 steps than this from zero would lose too much.
MIN_STEPS = 8


def write_checked_graph(
    module: nn.Module,
    graph: Path,
    *inputs: Input,
    max_error: float,
    bits: Literal[8, 16, 32] = 32,
    weights: Mapping[str, Tensor] | None = None,
) -> None:
    """Export as `to_onnx` does. The file is written only if it passes `check_graph`."""
    graph.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(graph) as draft:
        to_onnx(module.eval(), draft, *inputs, weights=weights)
        if bits < 32:
            compress_weights(draft, int8=bits == 8)
        check_graph(module, draft, *(example for example, _ in inputs), max_error=max_error)


@torch.no_grad()
def check_graph(module: nn.Module, graph: Path, *examples: Tensor, max_error: float) -> None:
    """Raise ModelError if the first outputs of the module and the graph differ on `examples`."""
    outputs = module.eval()(*examples)
    expected = outputs[0] if isinstance(outputs, tuple) else outputs
    served = Session(graph)(*(example.numpy() for example in examples))[0]
    check_error(float(np.abs(expected.numpy() - served).max()), max_error)


def check_error(error: float, limit: float) -> None:
    if not error < limit:
        raise ModelError(
            f"A network differs from its ONNX file by {error:.3g}, which is over {limit:g}."
        )


def compress_weights(graph: Path, *, int8: bool) -> None:
    """Store large weights as float16 or, if asked, as int8 wherever that is precise enough.

    ONNX Runtime widens them again as it loads the graph.
    """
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
