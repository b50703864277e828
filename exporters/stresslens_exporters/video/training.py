"""Training on synthetic recordings, of which every step draws a fresh batch."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stresslens_exporters.loop import Checkpoint, Losses, adamw, seed_epoch, train
from stresslens_exporters.video.recordings import Recordings, RecordingSampler

SAVE_EVERY = 250
# A share near a class's bound counts partly as the next class, by a logistic curve this wide.
SOFTNESS = 0.05


@dataclass(frozen=True)
class Stage:
    steps: int
    learning_rate: float
    batch_size: int
    seed: int

    def scaled(self, effort: float) -> "Stage":
        return replace(self, steps=max(round(effort * self.steps), 1))


def balanced_loss(logits: Tensor, recordings: Recordings, bounds: tuple[float, ...]) -> Tensor:
    """Cross-entropy, with each class weighted by the inverse of its range of shares."""
    edges = torch.tensor([-1, *bounds, 2])
    above = torch.sigmoid((torch.from_numpy(recordings.share)[:, None] - edges) / SOFTNESS)
    weights = 1 / (edges.clamp(0, 1).diff() * logits.shape[1])
    return F.cross_entropy(logits, -above.diff(), weights)


def train_stage(
    network: nn.Module,
    loss_of: Callable[[Recordings], Tensor],
    sampler: RecordingSampler,
    stage: Stage,
    path: Path,
) -> None:
    def losses(step: int) -> Losses:
        recordings = sampler.sample(stage.batch_size, seed_epoch(stage.seed, step))
        yield (step + 0.5) / stage.steps, loss_of(recordings)

    optimiser = adamw(network, stage.learning_rate, weight_decay=0.01)
    checkpoint = Checkpoint(path, stage, unit="step", every=SAVE_EVERY)
    train(network, optimiser, losses, stage.steps, clip_gradients=True, checkpoint=checkpoint)
