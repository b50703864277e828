"""Fine-tuning the emotion network on FERPlus vote distributions, resumable after any epoch."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional as F

from stresslens.faces.alignment import enlarged
from stresslens_exporters.emotion.augment import augmented_face
from stresslens_exporters.emotion.depthwise import speed_up
from stresslens_exporters.emotion.ferplus import Faces
from stresslens_exporters.emotion.network import EmotionNet
from stresslens_exporters.optimise import (
    Checkpoint,
    adamw,
    best_device,
    mixed_precision,
    warm_then_cosine,
)
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.emotion import EMOTIONS, EmotionModel

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    epochs: int = 28
    learning_rate: float = 1.5e-3
    batch_size: int = 64
    weight_decay: float = 0.05
    # A face is drawn in proportion to its emotions' frequency to the minus this power. 0 would
    # leave fear, disgust and contempt nearly unseen; 1 would find them in calm faces.
    rebalance: float = 0.35
    seed: int = 0


def train(
    network: EmotionNet,
    training: Faces,
    validation: Faces,
    recipe: Recipe,
    checkpoint: Path,
    teachers: Sequence[EmotionModel] = (),
) -> EmotionNet:
    """Return the network as it was after the epoch with the best validation accuracy."""
    device, size_px = best_device(), network.kind.size_px
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    # Depthwise convolutions gain nothing from bf16.
    dense = not (device.type == "cpu" and speed_up(network))
    optimiser = adamw(network, recipe.weight_decay)
    saved = Checkpoint(checkpoint, recipe, network, optimiser)

    votes = training.votes[:, : len(EMOTIONS)]
    targets = votes / votes.sum(axis=1, keepdims=True)
    frequencies = np.maximum(targets.mean(axis=0), 1e-6)
    chances = (targets @ frequencies**-recipe.rebalance).astype(np.float64)
    squares = training.squares()
    validation_faces = torch.from_numpy(validation.aligned(size_px)).to(device)

    for epoch in range(saved.notes.get("epoch", 0), recipe.epochs):
        rng = np.random.default_rng([recipe.seed, epoch])
        torch.manual_seed(int(rng.integers(2**31)))
        batches = _draw(chances, recipe.batch_size, rng)
        network.train()
        total_loss = 0.0
        for step, batch in enumerate(batches):
            progress = (epoch + step / len(batches)) / recipe.epochs
            warm_then_cosine(optimiser, recipe.learning_rate, progress)
            faces = np.stack(
                [augmented_face(training.images[i], squares[i], size_px, rng) for i in batch]
            )
            with mixed_precision(device, wanted=dense):
                logits, _ = network(torch.from_numpy(faces).to(device))
            aims = np.mean([targets[batch], *(_taught(each, faces) for each in teachers)], axis=0)
            loss = F.cross_entropy(logits, torch.from_numpy(aims).to(device))
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            total_loss += loss.item()

        accuracy = float(np.mean(_logits(network, validation_faces).argmax(1) == validation.labels))
        log.info(
            "epoch %d: loss %.4f, validation %.4f", epoch + 1, total_loss / len(batches), accuracy
        )
        if accuracy > saved.notes.get("best_accuracy", -1):
            weights = {name: value.clone() for name, value in network.state_dict().items()}
            saved.notes |= {"best_accuracy": accuracy, "best": weights}
        saved.save(epoch=epoch + 1)

    best = EmotionNet(network.kind, pretrained=False)
    best.load_state_dict(saved.notes["best"])
    return best.eval()


def _taught(teacher: EmotionModel, faces: Pixels) -> Floats:
    """The teacher sees the same augmented faces, so it tells how much of a label survived."""
    return teacher(np.stack([enlarged(face, teacher.size_px) for face in faces]))[0]


def _draw(chances: NDArray[np.float64], size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """One epoch's batches of indices. Systematic sampling leaves out as few faces as it can."""
    count = len(chances) // size * size
    order = rng.permutation(len(chances))
    marks = (np.arange(count) + rng.random()) / count * chances.sum()
    drawn = order[np.searchsorted(np.cumsum(chances[order])[:-1], marks)]
    return rng.permutation(drawn).reshape(-1, size)


@torch.no_grad()
def _logits(network: nn.Module, faces: torch.Tensor) -> Floats:
    network.eval()
    return torch.cat([network(batch)[0] for batch in torch.split(faces, 128)]).cpu().numpy()
