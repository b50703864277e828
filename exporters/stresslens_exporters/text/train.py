"""Fine-tuning the encoder on passages and one-liners together, resumable after any epoch."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from stresslens_exporters.optimise import Checkpoint, best_device, mixed_precision
from stresslens_exporters.text import phrases
from stresslens_exporters.text.corpora import Example
from stresslens_exporters.text.network import TextNet
from stresslens_models.text import Chunker

log = logging.getLogger(__name__)

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
Batch = list[tuple[Tensor, float]]


@dataclass(frozen=True)
class Recipe:
    epochs: int = 3
    encoder: str = MINILM
    # Each step learns from this many passages, and as many one-liners of each source as stated.
    passages: int = 16
    sad: int = 8
    emotions: int = 6
    phrases: int = 22
    # For the top layer of an encoder 384 wide. Each layer below gets `layer_decay` of the last.
    learning_rate: float = 2e-4
    layer_decay: float = 0.8
    seed: int = 0


@dataclass(frozen=True)
class Lessons:
    passages: list[Example]
    sad: list[Example]
    emotions: list[Example]


def train(
    lessons: Lessons, validation: list[Example], chunker: Chunker, recipe: Recipe, checkpoint: Path
) -> TextNet:
    """Return the network as it is after the last epoch, when its learning rate has run out."""
    torch.manual_seed(recipe.seed)
    network = TextNet(recipe.encoder).to(best_device())
    optimiser = _optimiser(network, recipe)
    saved = Checkpoint(checkpoint, recipe, network, optimiser)
    for epoch in range(saved.notes.get("epoch", 0), recipe.epochs):
        rng = np.random.default_rng([recipe.seed, epoch])
        torch.manual_seed(int(rng.integers(2**31)))
        steps = _steps(lessons, chunker, recipe, rng)
        network.train()
        for index, batches in enumerate(steps):
            progress = (epoch + (index + 0.5) / len(steps)) / recipe.epochs
            for group in optimiser.param_groups:
                group["lr"] = group["peak_lr"] * min(progress / 0.1, (1 - progress) / 0.9)
            for batch in batches:
                logits = logits_of(network, [tokens for tokens, _ in batch])
                targets = logits.new_tensor([target for _, target in batch])
                torch.autograd.backward(F.binary_cross_entropy_with_logits(logits, targets))
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
        auc = roc_auc_score([e.stressed for e in validation], predict(network, chunker, validation))
        log.info("epoch %d: validation AUC %.4f", epoch + 1, auc)
        saved.save(epoch=epoch + 1)
    return network.cpu().eval()


@torch.no_grad()
def predict(network: TextNet, chunker: Chunker, examples: list[Example]) -> list[float]:
    """The logit of each text's first chunk."""
    network.eval()
    return [logits_of(network, [tokens]).item() for tokens, _ in _encoded(examples, chunker)]


def _optimiser(network: TextNet, recipe: Recipe) -> torch.optim.Optimizer:
    config = network.encoder.config
    # Wider encoders diverge at a narrow one's rate: this gives bert-base its usual 5e-5.
    top_rate = recipe.learning_rate * min(1, 384 / config.hidden_size) ** 2
    groups = []
    for name, weights in network.named_parameters():
        layer = re.search(r"layer\.(\d+)\.", name)
        depth = config.num_hidden_layers - 1 - int(layer[1]) if layer else 0
        rate = 1e-3 if name.startswith("head.") else top_rate * recipe.layer_decay**depth
        groups.append({"params": [weights], "peak_lr": rate})
    return torch.optim.AdamW(groups, fused=True)


def _steps(
    lessons: Lessons, chunker: Chunker, recipe: Recipe, rng: np.random.Generator
) -> list[tuple[Batch, Batch]]:
    """One epoch: every passage once, beside one-liners that are drawn anew."""
    count = max(1, len(lessons.passages) // recipe.passages)
    short = phrases.drawn(count * recipe.phrases, int(rng.integers(2**31)))
    for source, size in ((lessons.sad, recipe.sad), (lessons.emotions, recipe.emotions)):
        short += [source[i] for i in rng.permutation(len(source))[: count * size]]
    batches = (
        _batches(_encoded(texts, chunker), count, rng) for texts in (lessons.passages, short)
    )
    return list(zip(*batches, strict=True))


def _encoded(examples: list[Example], chunker: Chunker) -> Batch:
    return [(torch.from_numpy(chunker(each.text)[0]), each.target) for each in examples]


def _batches(encoded: Batch, count: int, rng: np.random.Generator) -> list[Batch]:
    """Texts of about one length share a batch, so that little of it is padding."""
    order = np.argsort([len(tokens) * rng.uniform(0.9, 1.1) for tokens, _ in encoded])
    parts = np.array_split(order, count)
    return [[encoded[i] for i in parts[part]] for part in rng.permutation(count)]


def logits_of(network: TextNet, texts: list[Tensor]) -> Tensor:
    device = network.head.weight.device
    # Each new shape costs the CPU backend a compilation, so lengths are rounded up.
    spare = -max(map(len, texts)) % 4
    tokens, mask = (
        F.pad(pad_sequence(rows, batch_first=True), (0, spare)).to(device)
        for rows in (texts, [torch.ones_like(text) for text in texts])
    )
    with mixed_precision(device):
        logits: Tensor = network(tokens, mask)
    return logits
