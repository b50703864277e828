"""The loop that both networks learn in: a fresh batch of recordings at every step."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stresslens_exporters.optimise import Checkpoint, adamw, warm_then_cosine
from stresslens_exporters.video.recordings import Editor, Recordings

log = logging.getLogger(__name__)
SAVE_EVERY = 250
# A share near a class's bound is taught as partly the next class: by a logistic curve this wide.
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


def fit(
    network: nn.Module,
    loss_of: Callable[[Recordings], Tensor],
    editor: Editor,
    stage: Stage,
    checkpoint: Path,
) -> None:
    optimiser = adamw(network, weight_decay=0.01)
    saved = Checkpoint(checkpoint, stage, network, optimiser)
    network.train()
    losses = []
    for step in range(saved.notes.get("step", 0), stage.steps):
        rng = np.random.default_rng([stage.seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        warm_then_cosine(optimiser, stage.learning_rate, (step + 0.5) / stage.steps)
        loss = loss_of(editor.cut(stage.batch_size, rng))
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        losses.append(loss.item())
        if (done := step + 1) % SAVE_EVERY == 0 or done == stage.steps:
            log.info("%s, step %d: loss %.4f", checkpoint.stem, done, np.mean(losses))
            losses.clear()
            saved.save(step=done)
    network.eval()
