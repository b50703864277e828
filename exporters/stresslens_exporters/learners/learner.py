"""What the training loop and the evaluation ask of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from stresslens_exporters.own.entries import Entry
from stresslens_exporters.own.run import Run
from stresslens_models.folder import ModelFolder

Sample = tuple[Tensor, ...]
# The probability of each label, or None if the served model gives the entry no score.
Served = Callable[[Entry], Sequence[float] | None]


class Learner(ABC):
    labels: tuple[str, ...] = ("neutral", "stress")
    needs = "recordings"
    learning_rate: float
    fitted_on: Sequence[ModelFolder] = ()

    def __init__(self, run: Run) -> None:
        self.run = run
        self.from_shipped = run.plan.start == "shipped"
        self.shipped = ModelFolder.find(run.plan.model)

    def takes(self, entry: Entry) -> bool:
        return entry.path is not None

    def truth(self, entry: Entry) -> int:
        """Of two classes, `medium` is the second."""
        return min(entry.level, len(self.labels) - 1)

    @abstractmethod
    def samples(self, entry: Entry) -> Iterator[Sample]: ...

    @abstractmethod
    def network(self, examples: list[Sample]) -> nn.Module:
        """As it is before training, on the CPU."""

    @abstractmethod
    def logits(self, network: Any, batch: list[Sample], rng: np.random.Generator | None) -> Tensor:
        """(n, labels). With `rng`, the samples may be augmented."""

    def constrain(self, network: Any) -> None:  # noqa: B027
        """Called after each step."""

    @abstractmethod
    def write(self, network: Any, training: Sequence[Entry], folder: Path) -> dict[str, Any]:
        """Write the model's files, and return its card's own fields."""

    @abstractmethod
    def served(self, folder: ModelFolder) -> Served: ...


def stacked(batch: list[Sample], network: nn.Module) -> list[Tensor]:
    """On the network's device. A shorter sample is filled up by going round it again."""
    device = next(network.parameters()).device
    return [
        torch.stack([each[torch.arange(max(map(len, part))) % len(each)] for each in part]).to(
            device
        )
        for part in zip(*batch, strict=True)
    ]
