"""The paper's 32-16 network, monotone in every input and bounded, and its fitting."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stresslens_models.arrays import Floats

# For each of `FIELDS`, whether more of it means more stress (1) or less (-1).
DIRECTIONS = (-1.0, -1.0, -1.0, 1.0, -1.0)
STEPS = 300
# The share of values that each step hides, so that the network learns to do without them.
HIDDEN_SHARE = 0.2


class BehaviourNet(nn.Module):
    """Inputs are turned to rise with stress, and no weight is negative, so the score rises too."""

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
        """From days (n, 5), with NaN for a missing value, to scores (n,)."""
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


def fit(values: Floats, targets: Floats) -> BehaviourNet:
    torch.manual_seed(0)
    days, truth = torch.from_numpy(values), torch.from_numpy(targets)
    network = BehaviourNet(days)
    optimiser = torch.optim.AdamW(network.parameters(), 0.01, weight_decay=0.1, fused=True)
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = 0.01 * (1 - step / STEPS)
        hidden = torch.rand_like(days) < HIDDEN_SHARE
        loss = F.mse_loss(network(days.masked_fill(hidden, torch.nan)), truth)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        network.keep_monotone()
    return network.eval().requires_grad_(False)
