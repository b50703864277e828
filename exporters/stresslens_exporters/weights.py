"""Reading PyTorch weights back from an ONNX graph, so that no second copy of them has to ship.

The exporter renames some weights and transposes others. So a graph that we write holds a map from
each PyTorch name to its tensor. For a shipped graph without one, `shipped_weights.toml` has it.
"""

import hashlib
import json
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from stresslens_models.arrays import Floats
from stresslens_models.folder import ModelError

MAP_KEY = "pytorch_names"
SHIPPED_MAPS = Path(__file__).with_name("shipped_weights.toml")


def add_weight_map(model: onnx.ModelProto, weights: Mapping[str, Tensor]) -> None:
    """Record in a float32 graph's metadata which tensor holds the values of each of `weights`."""
    tensors = _with_transposes({t.name: numpy_helper.to_array(t) for t in model.graph.initializer})
    names = {}
    for name, weight in weights.items():
        values = weight.detach().numpy()
        matches = (key for key, tensor in tensors.items() if _equal(tensor, values))
        if key := next(matches, None):
            names[name] = key
    model.metadata_props.add(key=MAP_KEY, value=json.dumps(names))


def read_weights(graph: Path) -> dict[str, Tensor]:
    """Return a graph's weights by PyTorch name. Those that it never uses are absent.

    The caller loads them into a network, and then checks that network's outputs against the graph.
    """
    model = onnx.load(graph)
    tensors = _with_transposes(dict(_float_tensors(model.graph)))
    if stated := {each.key: each.value for each in model.metadata_props}.get(MAP_KEY):
        names = json.loads(stated)
    else:
        maps = {m["sha256"]: m for m in tomllib.loads(SHIPPED_MAPS.read_text("utf-8")).values()}
        if not (table := maps.get(hashlib.sha256(graph.read_bytes()).hexdigest())):
            raise ModelError(f"{graph} has no map of its weights, so it cannot be trained further.")
        prefix = table["prefix"]
        names = {key.removeprefix(prefix): key for key in tensors if key.startswith(prefix)}
        names |= table.get("names", {})
    return {name: torch.from_numpy(tensors[key]) for name, key in names.items()}


def _equal(tensor: Floats, values: Floats) -> bool:
    """Rounding is allowed for, as the exporter computes some tensors from others."""
    return tensor.shape == values.shape and all(
        np.allclose(a, b, rtol=1e-4, atol=1e-6)
        # Comparing a few values first rules out nearly every candidate quickly.
        for a, b in ((tensor.flat[:4], values.flat[:4]), (tensor, values))
    )


def _with_transposes(tensors: dict[str, Floats]) -> dict[str, Floats]:
    return tensors | {f"{name}.T": each.T for name, each in tensors.items() if each.ndim == 2}


def _float_tensors(graph: onnx.GraphProto) -> Iterator[tuple[str, Floats]]:
    """Undo `compress_weights` and ONNX Runtime's quantiser, which add suffixes to a name."""
    arrays = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    stored = {n.removesuffix(".stored").removesuffix("_quantized"): n for n in arrays}
    uses = (n.removesuffix("_quantized") for node in graph.node for n in node.input)
    rng = np.random.default_rng(0)
    for name in dict.fromkeys(each for each in uses if each in stored):
        value = arrays[stored[name]].astype(np.float32) - arrays.get(f"{name}_zero_point", 0)
        if (scale := arrays.get(f"{name}.scale", arrays.get(f"{name}_scale"))) is not None:
            # Left exactly on its integer, a weight would be rounded back there after training.
            value += rng.uniform(-0.49, 0.49, value.shape)
            value = value * scale
        yield name, np.asarray(value, np.float32)
