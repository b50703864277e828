"""What every training loop here shares."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import nn

from stresslens_exporters.own.entries import DataError
from stresslens_exporters.whole import written_whole

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


class RecipeChanged(DataError):
    pass


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device, *, wanted: bool = True) -> torch.autocast:
    """Emulated bf16 is slower than fp32, so it is used only where the processor has it."""
    native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native and wanted)


def adamw(network: nn.Module, weight_decay: float) -> torch.optim.Optimizer:
    matrices = [p for p in network.parameters() if p.ndim > 1]
    others = [p for p in network.parameters() if p.ndim <= 1]
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": others, "weight_decay": 0.0}]
    return torch.optim.AdamW(groups, weight_decay=weight_decay, fused=True)


def warm_then_cosine(optimiser: torch.optim.Optimizer, peak: float, progress: float) -> None:
    """Set the learning rate for this share of the run."""
    for group in optimiser.param_groups:
        group["lr"] = peak * min(progress / 0.03, 1) * (1 + math.cos(math.pi * progress)) / 2


class Checkpoint:
    """A network, its optimiser and whatever the loop keeps in `notes`. Opening one resumes it."""

    def __init__(
        self,
        path: Path,
        recipe: "DataclassInstance",
        network: nn.Module,
        optimiser: torch.optim.Optimizer,
    ) -> None:
        self._path = path
        self._parts: dict[str, Any] = {"network": network, "optimiser": optimiser}
        self.notes: dict[str, Any] = {"recipe": asdict(recipe)}
        if path.exists():
            self.notes = torch.load(path, map_location=best_device())
            if (begun := self.notes["recipe"]) != asdict(recipe):
                raise RecipeChanged(f"{path} was begun with {begun}. Use a new folder.")
            for name, part in self._parts.items():
                part.load_state_dict(self.notes.pop(name))

    def save(self, **notes: Any) -> None:
        self.notes |= notes
        states = {name: part.state_dict() for name, part in self._parts.items()}
        with written_whole(self._path) as file:
            torch.save(self.notes | states, file)
