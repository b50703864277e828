"""The paper's 32-16 network, which is monotone in every input and bounded, and its graph."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from stresslens_exporters.graphs import write_checked_graph
from stresslens_models.behaviour import FIELDS

# For each of `FIELDS`, whether more of it means more stress (1) or less (-1).
DIRECTIONS = (-1.0, -1.0, -1.0, 1.0, -1.0)
# Every subset of the fields. Field i is in subset k if bit i of k is set.
BITS = 2 ** np.arange(len(FIELDS))
SUBSETS = (np.arange(2 ** len(FIELDS))[:, None] & BITS) > 0
INPUT = f"float32 (n, 5): {', '.join(FIELDS)}. NaN marks a missing value."
MAX_ERROR = 1e-4


class BehaviourNet(nn.Module):
    """Each input is signed to rise with stress. No weight is negative, so the score rises too."""

    mean: Tensor
    scale: Tensor
    calmest: Tensor

    def __init__(self, values: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", values.mean(0))
        self.register_buffer("scale", torch.tensor(DIRECTIONS) / values.std(0).clamp(min=1e-6))
        self.register_buffer("calmest", ((values - self.mean) * self.scale).amin(0))
        self.layers = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise((5, 32, 16, 1)))

    def forward(self, values: Tensor) -> Tensor:
        """Return scores (n,) for days (n, 5), in which NaN marks a missing value."""
        # Nothing earns more credit than the calmest value seen: 20 hours in bed offset no more
        # than a good night does. A missing value counts as the average one.
        state = torch.maximum((values - self.mean) * self.scale, self.calmest)
        state = torch.where(values.isnan(), 0, state)
        for layer in self.layers:
            state = torch.tanh(layer(state))
        return (state[:, 0] + 1) / 2

    def keep_monotone(self) -> None:
        for layer in self.layers:
            layer.get_parameter("weight").data.clamp_(min=0)


class _ServedNet(nn.Module):
    """Returns each day's score, and whether the day has enough fields to be scored."""

    def __init__(self, network: BehaviourNet, enough: NDArray[np.bool_]) -> None:
        super().__init__()
        self.network = network
        self.enough, self.bits = nn.Buffer(torch.tensor(enough)), nn.Buffer(torch.tensor(BITS))

    def forward(self, values: Tensor) -> tuple[Tensor, Tensor]:
        return self.network(values), self.enough[torch.where(values.isnan(), 0, self.bits).sum(1)]


def write_graph(net: BehaviourNet, enough: NDArray[np.bool_], days: Tensor, folder: Path) -> None:
    """`enough` says for each of `SUBSETS` whether it can be scored. `days` are examples."""
    module, graph = _ServedNet(net, enough), folder / "model.onnx"
    write_checked_graph(
        module, graph, (days, {0: "n"}), max_error=MAX_ERROR, weights=net.state_dict()
    )
