"""The behaviour network, on a manifest's days. It stays monotone, whatever the data says."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stresslens_exporters.behaviour import build
from stresslens_exporters.behaviour.network import BehaviourNet
from stresslens_exporters.learners.learner import Learner, Sample, Served, stacked
from stresslens_exporters.own.entries import Entry
from stresslens_exporters.torch_export import to_onnx
from stresslens_exporters.weights import restore
from stresslens_models.behaviour import FIELDS, BehaviourModel
from stresslens_models.folder import ModelFolder


def _values(entry: Entry) -> list[float | None]:
    return [getattr(entry.behaviour, field) for field in FIELDS]


class BehaviourLearner(Learner):
    needs = "days of behaviour"
    learning_rate = 1e-2

    def takes(self, entry: Entry) -> bool:
        return entry.behaviour is not None

    def samples(self, entry: Entry) -> Iterator[Sample]:
        yield (torch.from_numpy(np.array(_values(entry), np.float32)),)

    def network(self, examples: list[Sample]) -> BehaviourNet:
        days = torch.stack([day for (day,) in examples])
        network = BehaviourNet(torch.where(days.isnan(), days.nanmean(dim=0), days).nan_to_num())
        if self.from_shipped:
            restore(network, self.shipped.graph("model.onnx"))
        network.keep_monotone()
        return network

    def logits(
        self, network: BehaviourNet, batch: list[Sample], rng: np.random.Generator | None
    ) -> Tensor:
        scores = network(*stacked(batch, network)).clamp(1e-6, 1 - 1e-6)
        return torch.stack([1 - scores, scores], dim=1).log()

    def constrain(self, network: BehaviourNet) -> None:
        network.keep_monotone()

    def write(
        self, network: BehaviourNet, training: Sequence[Entry], folder: Path
    ) -> dict[str, Any]:
        days = torch.stack([day for entry in training for (day,) in self.samples(entry)])
        # A record is scored if it has the fields of some training day.
        # A field that no day had is ignored.
        known = ~days.isnan().numpy()
        covers = np.asarray((build.CHOICES[:, None] >= np.unique(known, axis=0)).all(axis=2))
        enough = np.asarray(covers.any(axis=1))
        network.scale[days.isnan().all(dim=0)] = 0
        served = build.Served(network, enough).eval()
        to_onnx(served, folder / "model.onnx", (days, {0: "n"}))
        return {
            "description": "A monotone 32-16 network: the chance that a day is labelled stressed."
        }

    def served(self, folder: ModelFolder) -> Served:
        model = BehaviourModel(folder)
        return lambda entry: None if (s := model(_values(entry))) is None else [1 - s, s]
