"""`stresslens-train fit`: one loop for every model, resumable after any epoch."""

import logging
import shutil
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from pydantic import JsonValue
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from stresslens_exporters.learners import learner_for
from stresslens_exporters.learners.learner import Learner, Sample
from stresslens_exporters.optimise import Checkpoint, adamw, best_device, warm_then_cosine
from stresslens_exporters.own.entries import SPLITS, DataError, Entry, Split
from stresslens_exporters.own.run import Run
from stresslens_models.folder import MANIFEST, ModelFolder
from stresslens_models.manifest import Card

log = logging.getLogger(__name__)

BATCH = 16
# A small set is gone through several times in an epoch, so that it gets enough steps.
MIN_STEPS = 8
STARTS = {
    "shipped": "It started from the shipped weights, whose card names their data.",
    "scratch": "It started from no weights of StressLens's.",
    "random": "It started from random weights.",
}


@dataclass(frozen=True)
class Stock:
    """One split's samples, on disk, as a large set does not fit in memory."""

    entries: list[Entry]
    files: list[Path]
    of_entry: Tensor  # for each file, its entry's index
    truth: Tensor  # for each file

    def load(self, indices: Sequence[int]) -> list[Sample]:
        return [torch.load(self.files[index]) for index in indices]


def entries_for(learner: Learner, split: Split) -> list[Entry]:
    entries = [
        e for e in learner.run.dataset.index.entries if e.split == split and learner.takes(e)
    ]
    if len({learner.truth(entry) for entry in entries}) < 2:
        raise DataError(
            f"This model needs {learner.needs}, of two classes or more in each split. The {split} "
            f"split has {len(entries)} such rows, of {len({e.person for e in entries})} people."
        )
    return entries


def stocked(learner: Learner, split: Split, folder: Path) -> Stock:
    entries, files, owners = entries_for(learner, split), list[Path](), []
    folder.mkdir(parents=True, exist_ok=True)
    for index, entry in enumerate(tqdm(entries, f"preparing {split}", leave=False)):
        for sample in learner.samples(entry):
            files.append(folder / f"{split}-{len(files)}.pt")
            owners.append(index)
            torch.save(sample, files[-1])
    truth = torch.tensor([learner.truth(entries[index]) for index in owners])
    return Stock(entries, files, torch.tensor(owners), truth)


def fit(run: Run) -> ModelFolder:
    if (run.path / run.plan.model / MANIFEST).exists():
        return run.trained
    learner = learner_for(run)
    # So that a split which cannot be used shows before the long wait.
    counts = {split: entries_for(learner, split) for split in SPLITS}
    network, results = learned(learner, run.path)
    (folder := run.path / run.plan.model).mkdir(exist_ok=True)
    card = learner.write(network, counts["train"], folder)
    people, start = len({entry.person for entry in counts["train"]}), run.plan.start
    data = f"{len(counts['train']):,} examples of {people} people from {run.dataset.index.about}."
    shipped, licence = learner.shipped, "The terms of its training data apply."
    if start == "shipped":
        licence += f" So do those of the shipped weights. {shipped.manifest.licence}"
        if (shipped.path / "LICENSE").exists():
            shutil.copy(shipped.path / "LICENSE", folder)
    facts = {"version": run.plan.version, "training_data": f"{data} {STARTS[start]}"}
    fields = {"name": run.plan.model, "input": shipped.manifest.input, "licence": licence}
    whole = Card.model_validate(fields | facts | card | {"results": results})
    return ModelFolder.seal(folder, whole, learner.fitted_on)


def learned(learner: Learner, work: Path) -> tuple[nn.Module, dict[str, JsonValue]]:
    """The network after the epoch with the least loss on the validation people."""
    plan, samples = learner.run.plan, work / "samples"
    try:
        training, validation = (stocked(learner, split, samples) for split in SPLITS[:2])
        torch.manual_seed(0)
        spread = np.linspace(0, len(training.files) - 1, min(len(training.files), 64), dtype=int)
        network = learner.network(training.load(spread.tolist())).to(best_device())
        optimiser = adamw(network, weight_decay=0.01)
        saved = Checkpoint(work / "checkpoint.pt", plan, network, optimiser)
        for epoch in range(saved.notes.get("epoch", 0), plan.epochs):
            _epoch(learner, network, optimiser, training, epoch)
            loss = _loss(
                logits_of(learner, network, validation), validation.truth, validation
            ).item()
            log.info("%s, epoch %d: validation loss %.4f", plan.model, epoch + 1, loss)
            if loss < saved.notes.get("loss", np.inf):
                best = deepcopy(network.state_dict())
                saved.notes |= {"loss": loss, "best_epoch": epoch + 1, "best": best}
            saved.save(epoch=epoch + 1)
    finally:
        shutil.rmtree(samples, ignore_errors=True)
    if "best" not in saved.notes:
        raise DataError("Training diverged: the validation loss was never a number.")
    network.load_state_dict(saved.notes["best"])
    chosen = {"validation_loss": round(saved.notes["loss"], 4), "epoch": saved.notes["best_epoch"]}
    return network.cpu().eval(), chosen


def _epoch(
    learner: Learner, network: nn.Module, optimiser: torch.optim.Optimizer, stock: Stock, epoch: int
) -> None:
    rng = np.random.default_rng(epoch)
    torch.manual_seed(epoch)
    steps = max(len(stock.files) // BATCH, MIN_STEPS)
    network.train()
    for step, batch in enumerate(np.resize(rng.permutation(len(stock.files)), (steps, BATCH))):
        progress = (epoch + (step + 0.5) / steps) / learner.run.plan.epochs
        warm_then_cosine(optimiser, learner.learning_rate, progress)
        logits = learner.logits(network, stock.load(batch.tolist()), rng)
        optimiser.zero_grad()
        torch.autograd.backward(_loss(logits.cpu(), stock.truth[batch], stock))
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        learner.constrain(network)


@torch.no_grad()
def logits_of(learner: Learner, network: nn.Module, stock: Stock) -> Tensor:
    network.eval()
    batches = torch.split(torch.arange(len(stock.files)), BATCH)
    return torch.cat([learner.logits(network, stock.load(b.tolist()), None) for b in batches]).cpu()


def _loss(logits: Tensor, truth: Tensor, stock: Stock) -> Tensor:
    """Each class counts alike, however rare."""
    weights = 1 / torch.bincount(stock.truth, minlength=logits.shape[1]).clamp(min=1)
    return F.cross_entropy(logits, truth, weights)
