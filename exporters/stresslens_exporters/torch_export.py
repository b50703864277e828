"""Exporting a PyTorch module as one self-contained ONNX file."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from stresslens_exporters.weights import add_weight_map

# An example of an input, and a name for each of its axes whose length may vary.
Input = tuple[Tensor, dict[int, str]]


def to_onnx(
    module: nn.Module, graph: Path, *inputs: Input, weights: Mapping[str, Tensor] | None = None
) -> None:
    """With `weights`, the graph gets the map by which `read_weights` finds them again."""
    examples, free_axes = zip(*inputs, strict=True)
    program = torch.onnx.export(
        module, examples, dynamic_shapes=free_axes, opset_version=18, verbose=False
    )
    assert program is not None
    model = program.model_proto
    # The exporter notes a stack trace on each node, with paths of the machine that it ran on.
    inner = model.graph
    for part in (
        inner,
        *inner.node,
        *inner.input,
        *inner.output,
        *inner.value_info,
        *inner.initializer,
    ):
        part.ClearField("metadata_props")
    if weights:
        add_weight_map(model, weights)
    onnx.save(model, graph)


def to_int8_onnx(module: nn.Module, graph: Path, *inputs: Input, exact_ends: bool = False) -> None:
    """Export as `to_onnx` does, with the matrix products in 8 bits.

    With `exact_ends`, the first and the last of them stay in floating point.
    """
    with tempfile.TemporaryDirectory() as scratch:
        full = Path(scratch, "full.onnx")
        to_onnx(module, full, *inputs, weights=module.state_dict())
        model = onnx.load(full)
    products = [node.name for node in model.graph.node if node.op_type == "MatMul"]
    exact = [products[0], products[-1]] if exact_ends else []
    # The quantiser infers shapes itself, and refuses a graph whose stated ones differ.
    model.graph.ClearField("value_info")
    # Without VNNI, x86 adds pairs of uint8 x int8 products in 16 bits, which can saturate.
    # `reduce_range` keeps the weights within 64 of zero, where 2 * 255 * 64 still fits.
    quantize_dynamic(
        model,
        graph,
        weight_type=QuantType.QInt8,
        per_channel=True,
        reduce_range=True,
        nodes_to_exclude=exact,
    )
