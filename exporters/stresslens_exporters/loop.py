"""The training loop that every model uses, with its checkpoint and its usual optimiser."""

import logging
import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from stresslens.files import atomic_write
from stresslens_exporters.own.entries import DataError

log = logging.getLogger(__name__)

# For each step of an epoch: the share of the whole run that is done, and the loss to minimise.
Losses = Iterator[tuple[float, Tensor]]


class RecipeChanged(DataError):
    """A checkpoint cannot be resumed, because it was begun with other settings."""


@dataclass(frozen=True)
class Checkpoint:
    """Where a run is saved, and how often. `recipe` is a dataclass of the run's settings.

    A run that draws fresh data for every step counts in steps: each of its epochs is one step.
    """

    path: Path
    recipe: Any
    unit: Literal["epoch", "step"] = "epoch"
    every: int = 1

    def resume(self, network: nn.Module, optimiser: Optimizer) -> dict[str, Any]:
        """Load the network and the optimiser if they were saved, and return the loop's state."""
        if not self.path.exists():
            return {}
        state: dict[str, Any] = torch.load(self.path, map_location=best_device())
        if (begun := state.pop("recipe")) != asdict(self.recipe):
            raise RecipeChanged(f"{self.path} was begun with {begun}. Use a new folder.")
        network.load_state_dict(state.pop("network"))
        optimiser.load_state_dict(state.pop("optimiser"))
        return state

    def save(self, network: nn.Module, optimiser: Optimizer, state: dict[str, Any]) -> None:
        parts = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(self.path) as draft:
            torch.save({"recipe": asdict(self.recipe), **state, **parts}, draft)


@dataclass(frozen=True)
class Validation:
    """A figure that is measured after each epoch, and which epoch's weights to keep by it."""

    key: str  # The checkpoint stores the best figure under this name.
    measure: Callable[[], float]
    keep: Literal["lowest", "highest", "last"]

    def improves(self, figure: float, state: dict[str, Any]) -> bool:
        if self.keep == "lowest":
            return bool(figure < state.get(self.key, math.inf))
        return self.keep == "highest" and bool(figure > state.get(self.key, -math.inf))


def warm_then_cosine(peak: float, progress: float) -> float:
    return peak * min(progress / 0.03, 1) * (1 + math.cos(math.pi * progress)) / 2


def train(
    network: nn.Module,
    optimiser: Optimizer,
    losses: Callable[[int], Losses],
    epochs: int = 1,
    *,
    schedule: Callable[[float, float], float] = warm_then_cosine,
    clip_gradients: bool = False,
    after_step: Callable[[], None] = lambda: None,
    validation: Validation | None = None,
    checkpoint: Checkpoint | None = None,
) -> dict[str, Any]:
    """Train `network` in place, from where `checkpoint` left off, and return the loop's state.

    `losses` gets the epoch's number. It must seed its randomness from that, so that a resumed run
    ends with the same weights as an unbroken one. `schedule` gives a step's learning rate from the
    optimiser's initial rate and the share of the run that is done. The network is left in
    evaluation mode, with the weights that `validation` chose.
    """
    peak_rates = [group["lr"] for group in optimiser.param_groups]
    state = checkpoint.resume(network, optimiser) if checkpoint else {}
    unit, recent_losses = checkpoint.unit if checkpoint else "epoch", []
    for epoch in range(state.get(unit, 0), epochs):
        network.train()
        for progress, loss in losses(epoch):
            for group, peak in zip(optimiser.param_groups, peak_rates, strict=True):
                group["lr"] = schedule(peak, progress)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            if clip_gradients:
                nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
            after_step()
            recent_losses.append(loss.item())
        state[unit] = done = epoch + 1
        summary = f"{unit} {done} of {epochs}: loss {np.mean(recent_losses):.4f}"
        if validation:
            network.eval()
            with torch.no_grad():
                figure = validation.measure()
            summary += f", validation {validation.key.removeprefix('best_')} {figure:.4f}"
            if validation.improves(figure, state):
                best = deepcopy(network.state_dict())
                state |= {validation.key: figure, "best_epoch": done, "best": best}
        if checkpoint and (done % checkpoint.every == 0 or done == epochs):
            log.info("%s, %s", checkpoint.path, summary)
            recent_losses.clear()
            checkpoint.save(network, optimiser, state)
    if validation and validation.keep != "last":
        if "best" not in state:
            raise DataError("Training diverged: the validation figure was never a number.")
        network.load_state_dict(state["best"])
    network.eval()
    return state


def seed_epoch(seed: int, epoch: int) -> np.random.Generator:
    """Seed PyTorch for this epoch, and return the epoch's NumPy generator."""
    rng = np.random.default_rng([seed, epoch])
    torch.manual_seed(int(rng.integers(2**31)))
    return rng


def adamw(network: nn.Module, learning_rate: float, weight_decay: float) -> Optimizer:
    """AdamW that leaves biases and the scales of norms out of the weight decay."""
    matrices = [p for p in network.parameters() if p.ndim > 1]
    others = [p for p in network.parameters() if p.ndim <= 1]
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": others, "weight_decay": 0.0}]
    return torch.optim.AdamW(groups, learning_rate, weight_decay=weight_decay, fused=True)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device, *, wanted: bool = True) -> torch.autocast:
    """Use bf16 only where the processor has it, as emulated bf16 is slower than fp32."""
    native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native and wanted)
