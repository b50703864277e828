"""Getting a trainable network back from its ONNX graph, so that no second copy has to ship."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from stresslens_models.arrays import Floats
from stresslens_models.folder import ModelError


def restore(network: nn.Module, *graphs: Path) -> dict[str, Tensor]:
    """Fill `network` with the graphs' weights, and return the constants that found no place.

    The exporter keeps a weight's name, under some prefix, unless it transposes it. Those come in
    the order of their use, which in our networks is the order in which they are declared.
    """
    found = {name: value for graph in graphs for name, value in _constants(graph)}
    state = network.state_dict()
    for name, own in state.items():
        named = (each for each in found if f".{each}".endswith(f".{name}"))
        if (key := next(named, None)) and found[key].numel() == own.numel():
            own.copy_(found.pop(key).view_as(own))
        elif own.ndim == 2:
            turned = (
                k for k, v in found.items() if k.startswith("val_") and v.shape == own.T.shape
            )
            if key := next(turned, None):
                own.copy_(found.pop(key).T)
    # The exporter folds a batch norm into its convolution, and adds a bias.
    leaves = [
        (name, part) for name, part in network.named_modules() if list(part.parameters(False))
    ]
    for (name, _), (_, norm) in pairwise(leaves):
        key = next((each for each in found if each.endswith(f".{name}.weight_bias")), None)
        if key and isinstance(norm, nn.BatchNorm2d):
            norm.reset_parameters()
            norm.load_state_dict({"bias": found.pop(key)}, strict=False)
            norm.load_state_dict(
                {"running_var": torch.ones_like(norm.bias) - norm.eps}, strict=False
            )
    return found


@torch.no_grad()
def unfold_norms(network: nn.Module, examples: Tensor) -> None:
    """Give each restored batch norm the statistics of `examples`, without changing any output.

    Otherwise the first training step would normalise what the folded weights already had.
    """

    def settle(norm: nn.Module, inputs: tuple[Tensor]) -> None:
        variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3), correction=0)
        assert isinstance(norm, nn.BatchNorm2d)
        state = {"running_mean": mean, "running_var": variance, "bias": norm.bias + mean}
        norm.load_state_dict(state | {"weight": (variance + norm.eps).sqrt()}, strict=False)

    norms = [part for part in network.modules() if isinstance(part, nn.BatchNorm2d)]
    hooks = [norm.register_forward_pre_hook(settle) for norm in norms]
    network.eval()(examples)
    for hook in hooks:
        hook.remove()


@torch.no_grad()
def expect_same(ours: Callable[[], Tensor], served: Floats, within: float = 0.01) -> None:
    expect_small(float(np.abs(ours().numpy() - served).max()), within)


def expect_small(error: float, within: float) -> None:
    """Of a difference between a network and its graph."""
    if not error < within:
        raise ModelError(
            f"A network differs from its ONNX file by {error:.3g}, which is over {within:g}."
        )


def _constants(graph: Path) -> Iterator[tuple[str, Tensor]]:
    """As floats, in the order of their first use. Some are stored in fewer bits."""
    model, rng = onnx.load(graph).graph, np.random.default_rng(0)
    arrays = {each.name: numpy_helper.to_array(each) for each in model.initializer}
    stored = {n.removesuffix(".stored").removesuffix("_quantized"): n for n in arrays}
    # A narrow weight is widened at the top of the graph, so its own name shows where it is used.
    uses = (n.removesuffix("_quantized") for node in model.node for n in node.input)
    for name in dict.fromkeys(each for each in uses if each in stored):
        value = arrays[stored[name]].astype(np.float32) - arrays.get(f"{name}_zero_point", 0)
        # Left exactly on its integer, a weight would be rounded back there after training.
        if f"{name}.scale" in arrays or f"{name}_scale" in arrays:
            value += rng.uniform(-0.49, 0.49, value.shape)
        scale = arrays.get(f"{name}.scale", arrays.get(f"{name}_scale", 1))
        yield name, torch.from_numpy(np.asarray(value * scale, np.float32))
