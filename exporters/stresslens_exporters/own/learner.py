"""What fitting and evaluating on an imported data set need to know about a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from stresslens_exporters.own.entries import DataError, Entry, Split
from stresslens_exporters.own.run import Run
from stresslens_models.folder import ModelFolder

Sample = tuple[Tensor, ...]
# Returns the probability of each label, or None if the served model gives the entry no score.
Predictor = Callable[[Entry], Sequence[float] | None]


class Learner(ABC):
    """Adapts one model to imported data. Each model's package has a subclass in `training.py`."""

    labels: tuple[str, ...] = ("neutral", "stress")
    needs = "recordings"  # An error message names this kind of data if there is too little.
    learning_rate: float
    fitted_on: Sequence[ModelFolder] = ()

    def __init__(self, run: Run) -> None:
        self.run = run
        self.from_shipped = run.plan.start == "shipped"
        self.shipped = ModelFolder.find(run.plan.model)

    def accepts(self, entry: Entry) -> bool:
        return entry.path is not None

    def class_index(self, entry: Entry) -> int:
        """A model with two classes counts `medium` as the second."""
        return min(entry.level, len(self.labels) - 1)

    def entries(self, split: Split) -> list[Entry]:
        """Return the split's entries that this model can use, which must span two classes."""
        entries = [
            e for e in self.run.dataset.index.entries if e.split == split and self.accepts(e)
        ]
        if len({self.class_index(entry) for entry in entries}) < 2:
            raise DataError(
                f"This model needs {self.needs}, of two classes or more in each split. The {split} "
                f"split has {len(entries)} such rows, of {len({e.person for e in entries})} people."
            )
        return entries

    @abstractmethod
    def samples(self, entry: Entry) -> Iterator[Sample]: ...

    @abstractmethod
    def network(self, examples: list[Sample]) -> nn.Module:
        """Return the network that training starts from, on the CPU."""

    @abstractmethod
    def logits(self, network: Any, batch: list[Sample], rng: np.random.Generator | None) -> Tensor:
        """Return logits (n, labels). With `rng`, the samples may be augmented."""

    def after_step(self, network: Any) -> None:  # noqa: B027
        """Override this to constrain the weights after each step of the optimiser."""

    @abstractmethod
    def export(self, network: Any, training: Sequence[Entry], folder: Path) -> dict[str, Any]:
        """Write the model's files, and return the fields of its card that describe the network."""

    @abstractmethod
    def predictor(self, folder: ModelFolder) -> Predictor:
        """Return a function that scores an entry with the exported files, as the service would."""


def collate(batch: Sequence[Sample], network: nn.Module) -> list[Tensor]:
    """Stack samples on the network's device. A short sample is padded by repeating it."""
    device, stacked = next(network.parameters()).device, []
    for part in zip(*batch, strict=True):
        rows = torch.arange(max(map(len, part)))
        stacked.append(torch.stack([each[rows % len(each)] for each in part]).to(device))
    return stacked
