"""Training STG-TCN, on the share of distress in synthetic recordings or on imported ones."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stresslens.schema import Methods
from stresslens_exporters.own.entries import DataError, Entry
from stresslens_exporters.own.learner import Predictor, Sample, collate
from stresslens_exporters.own.run import Run
from stresslens_exporters.stg_tcn.network import StgTcn, card_fields, shipped_network, write_graphs
from stresslens_exporters.video.recordings import BOUNDS, FPS, Recordings, RecordingSampler
from stresslens_exporters.video.training import (
    OWN_LABELS,
    Stage,
    VideoLearner,
    balanced_loss,
    train_stage,
)
from stresslens_models.folder import ModelFolder
from stresslens_models.stg_tcn import LABELS

PRETRAINING_STAGE = Stage(steps=1000, learning_rate=3e-4, batch_size=32, seed=4)
FINE_TUNING_STAGE = Stage(steps=150, learning_rate=5e-5, batch_size=32, seed=5)


def pretrain(sampler: RecordingSampler, effort: float, work: Path) -> StgTcn:
    torch.manual_seed(0)
    network = StgTcn(sampler.clips.embeddings.shape[-1])
    return _train(network, sampler, PRETRAINING_STAGE.scaled(effort), work / "stg_tcn-learning.pt")


def fine_tune(network: StgTcn, sampler: RecordingSampler, effort: float, work: Path) -> StgTcn:
    """Return a copy that is trained further."""
    stage = FINE_TUNING_STAGE.scaled(effort)
    return _train(deepcopy(network), sampler, stage, work / "stg_tcn-finishing.pt")


def _train(network: StgTcn, sampler: RecordingSampler, stage: Stage, checkpoint: Path) -> StgTcn:
    def loss_of(recordings: Recordings) -> Tensor:
        tables = sampler.clips.embeddings, sampler.clips.points
        embeddings, points = (torch.from_numpy(recordings.rows(table)) for table in tables)
        logits = network(embeddings.float(), points, torch.from_numpy(recordings.slots))
        return balanced_loss(logits, recordings, BOUNDS)

    train_stage(network, loss_of, sampler, stage, checkpoint)
    return network


class StgTcnLearner(VideoLearner):
    labels = LABELS
    learning_rate = 3e-4

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.fitted_on = [self.emotion_folder]

    def samples(self, entry: Entry) -> Iterator[Sample]:
        for faces, ticks in self.windows(entry, FPS):
            crops = np.stack([face.crop for face in faces])
            parts = np.split(crops, range(self.emotion.batch, len(crops), self.emotion.batch))
            embeddings = np.concatenate([self.emotion(part)[1] for part in parts])
            points, slots = np.stack([f.points for f in faces]), np.repeat(range(len(faces)), ticks)
            yield tuple(map(torch.from_numpy, (embeddings.astype(np.float16), points, slots)))

    def network(self, examples: list[Sample]) -> StgTcn:
        width = examples[0][0].shape[1]
        network = shipped_network() if self.from_shipped else StgTcn(width)
        if network.embedding_width != width:
            raise DataError("The shipped STG-TCN reads another backbone. Use --start scratch.")
        network.without = self.run.plan.without
        return network

    def logits(
        self, network: StgTcn, batch: list[Sample], rng: np.random.Generator | None
    ) -> Tensor:
        embeddings, points, slots = collate(batch, network)
        steps = torch.tensor([len(each) for _, _, each in batch]).to(slots)
        logits: Tensor = network(embeddings.float(), points, slots, steps)
        return logits

    def export(self, network: StgTcn, training: Sequence[Entry], folder: Path) -> dict[str, Any]:
        embeddings, points, _ = next(self.samples(training[0]))
        rows = torch.arange(4) % len(points)
        write_graphs(network, embeddings[rows].float(), points[rows], folder)
        return card_fields(OWN_LABELS)

    def predictor(self, folder: ModelFolder) -> Predictor:
        if folder.manifest.fitted_on["emotion"] != self.emotion_folder.checksum:
            raise DataError(f"{self.emotion_folder.path} has changed since this run was fitted.")
        return super().predictor(folder)

    def probabilities(self, methods: Methods) -> list[float] | None:
        return [*methods.stg_tcn.probabilities.values()] if methods.stg_tcn else None
