"""Training the behaviour network, on the paper's table or on the days in a manifest."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stresslens_exporters.behaviour.network import (
    INPUT,
    MAX_ERROR,
    SUBSETS,
    BehaviourNet,
    write_graph,
)
from stresslens_exporters.graphs import check_graph
from stresslens_exporters.loop import Losses, train
from stresslens_exporters.own.entries import Entry
from stresslens_exporters.own.learner import Learner, Predictor, Sample, collate
from stresslens_exporters.weights import read_weights
from stresslens_models.arrays import Floats
from stresslens_models.behaviour import FIELDS, BehaviourModel
from stresslens_models.folder import ModelFolder

LEARNING_RATE = 0.01
STEPS = 300
# The share of values that each step hides, so that the network learns to do without them.
HIDDEN_SHARE = 0.2


def fit(values: Floats, targets: Floats) -> BehaviourNet:
    """Fit a new network to all the days at once. It is too quick to need a checkpoint."""
    torch.manual_seed(0)
    days, truth = torch.from_numpy(values), torch.from_numpy(targets)
    network = BehaviourNet(days)

    def losses(_: int) -> Losses:
        for step in range(STEPS):
            hidden = torch.rand_like(days) < HIDDEN_SHARE
            yield step / STEPS, F.mse_loss(network(days.masked_fill(hidden, torch.nan)), truth)

    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0.1, fused=True)
    train(network, optimiser, losses, schedule=_linear_decay, after_step=network.keep_monotone)
    return network.requires_grad_(False)


def _linear_decay(peak: float, progress: float) -> float:
    return peak * (1 - progress)


def _values(entry: Entry) -> list[float | None]:
    return [getattr(entry.behaviour, field) for field in FIELDS]


class BehaviourLearner(Learner):
    needs = "days of behaviour"
    learning_rate = LEARNING_RATE

    def accepts(self, entry: Entry) -> bool:
        return entry.behaviour is not None

    def samples(self, entry: Entry) -> Iterator[Sample]:
        yield (torch.from_numpy(np.array(_values(entry), np.float32)),)

    def network(self, examples: list[Sample]) -> BehaviourNet:
        days = torch.stack([day for (day,) in examples])
        network = BehaviourNet(torch.where(days.isnan(), days.nanmean(dim=0), days).nan_to_num())
        if self.from_shipped:
            graph = self.shipped.file_path("model.onnx")
            network.load_state_dict(read_weights(graph), strict=False)
            check_graph(network, graph, days, max_error=MAX_ERROR)
        network.keep_monotone()
        return network

    def logits(
        self, network: BehaviourNet, batch: list[Sample], rng: np.random.Generator | None
    ) -> Tensor:
        scores = network(*collate(batch, network)).clamp(1e-6, 1 - 1e-6)
        return torch.stack([1 - scores, scores], dim=1).log()

    def after_step(self, network: BehaviourNet) -> None:
        network.keep_monotone()

    def export(
        self, network: BehaviourNet, training: Sequence[Entry], folder: Path
    ) -> dict[str, Any]:
        days = torch.stack([day for entry in training for (day,) in self.samples(entry)])
        # A day is scored if it has the fields of some training day. Unseen fields are ignored.
        known = ~days.isnan().numpy()
        covers = np.asarray((SUBSETS[:, None] >= np.unique(known, axis=0)).all(axis=2))
        enough = np.asarray(covers.any(axis=1))
        network.scale[days.isnan().all(dim=0)] = 0
        write_graph(network, enough, days, folder)
        description = "A monotone 32-16 network: the chance that a day is labelled stressed."
        return {"description": description, "input": INPUT}

    def predictor(self, folder: ModelFolder) -> Predictor:
        model = BehaviourModel(folder)
        return lambda entry: None if (s := model(_values(entry))) is None else [1 - s, s]
