"""`stresslens-train fit`: training one model on an imported data set."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import JsonValue
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from stresslens_exporters.behaviour.training import BehaviourLearner
from stresslens_exporters.emotion.training import EmotionLearner
from stresslens_exporters.fuse.training import FuseLearner
from stresslens_exporters.loop import Checkpoint, Losses, Validation, adamw, best_device, train
from stresslens_exporters.own.entries import SPLITS, Entry, Split
from stresslens_exporters.own.learner import Learner, Sample
from stresslens_exporters.own.plan import Model
from stresslens_exporters.own.run import Run
from stresslens_exporters.stg_tcn.training import StgTcnLearner
from stresslens_exporters.text.training import TextLearner
from stresslens_models.folder import MANIFEST, ModelFolder
from stresslens_models.manifest import ModelCard

LEARNERS: dict[Model, type[Learner]] = {
    "fuse": FuseLearner,
    "stg_tcn": StgTcnLearner,
    "emotion": EmotionLearner,
    "text": TextLearner,
    "behaviour": BehaviourLearner,
}
BATCH = 16
# A small set is gone through several times in an epoch, so that it gets enough steps.
MIN_STEPS = 8
STARTS = {
    "shipped": "It started from the shipped weights, whose card names their data.",
    "scratch": "It started from no weights of StressLens's.",
    "random": "It started from random weights.",
}


@dataclass(frozen=True)
class SampleCache:
    """One split's samples, which are kept on disk because a large set does not fit in memory."""

    entries: list[Entry]
    files: list[Path]
    entry_indices: Tensor  # (files,)
    classes: Tensor  # (files,)

    @classmethod
    def write(cls, learner: Learner, split: Split, folder: Path) -> Self:
        entries, files, indices = learner.entries(split), list[Path](), []
        folder.mkdir(parents=True, exist_ok=True)
        for index, entry in enumerate(tqdm(entries, f"preparing {split}", leave=False)):
            for sample in learner.samples(entry):
                files.append(folder / f"{split}-{len(files)}.pt")
                indices.append(index)
                torch.save(sample, files[-1])
        classes = torch.tensor([learner.class_index(entries[index]) for index in indices])
        return cls(entries, files, torch.tensor(indices), classes)

    def load(self, indices: Sequence[int]) -> list[Sample]:
        return [torch.load(self.files[index]) for index in indices]

    @torch.no_grad()
    def logits(self, learner: Learner, network: nn.Module) -> Tensor:
        batches = (self.load(b.tolist()) for b in torch.split(torch.arange(len(self.files)), BATCH))
        return torch.cat([learner.logits(network, batch, None) for batch in batches]).cpu()

    def balanced_loss(self, logits: Tensor, classes: Tensor) -> Tensor:
        """Cross-entropy in which each class counts alike, however rare it is in this split."""
        weights = 1 / torch.bincount(self.classes, minlength=logits.shape[1]).clamp(min=1)
        return F.cross_entropy(logits, classes, weights)


def fit(run: Run) -> ModelFolder:
    if ((folder := run.path / run.plan.model) / MANIFEST).exists():
        return run.trained
    learner = LEARNERS[run.plan.model](run)
    # All splits are listed now, so that an unusable one is reported before the long wait.
    training, _, _ = map(learner.entries, SPLITS)
    network, results = train_network(learner, run.path)
    folder.mkdir(exist_ok=True)
    described = learner.export(network, training, folder)
    people = len({entry.person for entry in training})
    data = f"{len(training):,} examples of {people} people from {run.dataset.index.about}."
    shipped, licence = learner.shipped, "The terms of its training data apply."
    if learner.from_shipped:
        licence += f" So do those of the shipped weights. {shipped.manifest.licence}"
        if (shipped.path / "LICENSE").exists():
            shutil.copy(shipped.path / "LICENSE", folder)
    card = ModelCard(
        name=run.plan.model,
        version=run.plan.version,
        training_data=f"{data} {STARTS[run.plan.start]}",
        licence=licence,
        results=results,
        **described,
    )
    return ModelFolder.write_manifest(folder, card, learner.fitted_on)


def train_network(learner: Learner, work: Path) -> tuple[nn.Module, dict[str, JsonValue]]:
    """Return the network of the epoch with the least validation loss, and that loss and epoch."""
    plan = learner.run.plan

    def losses(epoch: int) -> Losses:
        rng, count = np.random.default_rng(epoch), len(training.files)
        torch.manual_seed(epoch)
        steps = max(count // BATCH, MIN_STEPS)
        for step, batch in enumerate(np.resize(rng.permutation(count), (steps, BATCH))):
            logits = learner.logits(network, training.load(batch.tolist()), rng)
            loss = training.balanced_loss(logits.cpu(), training.classes[batch])
            yield (epoch + (step + 0.5) / steps) / plan.epochs, loss

    def validation_loss() -> float:
        return held_out.balanced_loss(held_out.logits(learner, network), held_out.classes).item()

    try:
        training, held_out = (SampleCache.write(learner, s, work / "samples") for s in SPLITS[:2])
        torch.manual_seed(0)
        spread = np.linspace(0, len(training.files) - 1, min(len(training.files), 64), dtype=int)
        network = learner.network(training.load(spread.tolist())).to(best_device())
        state = train(
            network,
            adamw(network, learner.learning_rate, weight_decay=0.01),
            losses,
            plan.epochs,
            clip_gradients=True,
            after_step=lambda: learner.after_step(network),
            validation=Validation("loss", validation_loss, keep="lowest"),
            checkpoint=Checkpoint(work / "checkpoint.pt", plan),
        )
    finally:
        shutil.rmtree(work / "samples", ignore_errors=True)
    return network.cpu(), {"validation_loss": round(state["loss"], 4), "epoch": state["best_epoch"]}
