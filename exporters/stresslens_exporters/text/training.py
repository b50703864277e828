"""Fine-tuning the text encoder, by the shipped recipe or on the texts in a manifest."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from stresslens.methods.text_behaviour import EnglishDetector, words_in
from stresslens_exporters import loop
from stresslens_exporters.own.entries import DataError, Entry
from stresslens_exporters.own.learner import Learner, Predictor, Sample
from stresslens_exporters.own.run import Run
from stresslens_exporters.text import phrases
from stresslens_exporters.text.corpora import Example
from stresslens_exporters.text.network import (
    INPUT,
    UNCALIBRATED,
    TextNet,
    check_mean_error,
    write_graph,
)
from stresslens_exporters.weights import read_weights
from stresslens_models.folder import TOKENIZER, WORDS, ModelFolder
from stresslens_models.text import Chunker, TextModel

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
    # The rate of the top layer of an encoder 384 wide. Each lower layer multiplies it by the decay.
    learning_rate: float = 2e-4
    layer_decay: float = 0.8
    seed: int = 0


@dataclass(frozen=True)
class TrainingSet:
    passages: list[Example]
    sad: list[Example]
    emotions: list[Example]


def train(
    data: TrainingSet, validation: list[Example], chunker: Chunker, recipe: Recipe, checkpoint: Path
) -> TextNet:
    """Return the network as it is after the last epoch, when its learning rate has run out."""
    torch.manual_seed(recipe.seed)
    network = TextNet(recipe.encoder).to(loop.best_device())

    def loss(batch: Batch) -> Tensor:
        logits = _logits(network, [tokens for tokens, _ in batch])
        targets = logits.new_tensor([target for _, target in batch])
        return F.binary_cross_entropy_with_logits(logits, targets)

    def losses(epoch: int) -> loop.Losses:
        steps = _steps(data, chunker, recipe, loop.seed_epoch(recipe.seed, epoch))
        for index, (passages, one_liners) in enumerate(steps):
            progress = (epoch + (index + 0.5) / len(steps)) / recipe.epochs
            yield progress, loss(passages) + loss(one_liners)

    def auc() -> float:
        logits = [_logits(network, [tokens]).item() for tokens, _ in encode(validation, chunker)]
        return float(roc_auc_score([example.stressed for example in validation], logits))

    loop.train(
        network,
        _optimiser(network, recipe),
        losses,
        recipe.epochs,
        schedule=lambda peak, progress: peak * min(progress / 0.1, (1 - progress) / 0.9),
        clip_gradients=True,
        validation=loop.Validation("AUC", auc, keep="last"),
        checkpoint=loop.Checkpoint(checkpoint, recipe),
    )
    return network.cpu()


def _optimiser(network: TextNet, recipe: Recipe) -> torch.optim.Optimizer:
    config = network.encoder.config
    # Wider encoders diverge at a narrow one's rate: this gives bert-base its usual 5e-5.
    top_rate = recipe.learning_rate * min(1, 384 / config.hidden_size) ** 2
    groups = []
    for name, weights in network.named_parameters():
        layer = re.search(r"layer\.(\d+)\.", name)
        depth = config.num_hidden_layers - 1 - int(layer[1]) if layer else 0
        rate = 1e-3 if name.startswith("head.") else top_rate * recipe.layer_decay**depth
        groups.append({"params": [weights], "lr": rate})
    return torch.optim.AdamW(groups, fused=True)


def _steps(
    data: TrainingSet, chunker: Chunker, recipe: Recipe, rng: np.random.Generator
) -> list[tuple[Batch, Batch]]:
    """Return an epoch's batches: every passage once, beside one-liners that are drawn anew."""
    count = max(1, len(data.passages) // recipe.passages)
    short = phrases.generate(count * recipe.phrases, int(rng.integers(2**31)))
    for source, size in ((data.sad, recipe.sad), (data.emotions, recipe.emotions)):
        short += [source[i] for i in rng.permutation(len(source))[: count * size]]
    batches = (_batches(encode(texts, chunker), count, rng) for texts in (data.passages, short))
    return list(zip(*batches, strict=True))


def encode(examples: list[Example], chunker: Chunker) -> Batch:
    """Return the tokens of each text's first chunk, with its target."""
    return [(torch.from_numpy(chunker(each.text)[0]), each.target) for each in examples]


def _batches(encoded: Batch, count: int, rng: np.random.Generator) -> list[Batch]:
    """Texts of about one length share a batch, so that little of it is padding."""
    order = np.argsort([len(tokens) * rng.uniform(0.9, 1.1) for tokens, _ in encoded])
    parts = np.array_split(order, count)
    return [[encoded[i] for i in parts[part]] for part in rng.permutation(count)]


def _logits(network: TextNet, texts: list[Tensor]) -> Tensor:
    device = network.head.weight.device
    # Each new shape costs the CPU backend a compilation, so lengths are rounded up.
    spare = -max(map(len, texts)) % 4
    tokens, mask = (
        F.pad(pad_sequence(rows, batch_first=True), (0, spare)).to(device)
        for rows in (texts, [torch.ones_like(text) for text in texts])
    )
    with loop.mixed_precision(device):
        logits: Tensor = network(tokens, mask)
    return logits


class TextLearner(Learner):
    needs = "English texts"
    learning_rate = 5e-5
    max_mean_error = 0.1

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._chunker = Chunker(self.shipped.file_path(TOKENIZER))
        self._is_english = EnglishDetector(
            self.shipped.file_path(WORDS).read_text(encoding="utf-8").split()
        )

    def accepts(self, entry: Entry) -> bool:
        """Only English texts are used, as the service scores no others."""
        return self._is_english(words_in(entry.text or ""))

    def samples(self, entry: Entry) -> Iterator[Sample]:
        return ((torch.from_numpy(chunk),) for chunk in self._chunker(entry.text or ""))

    def network(self, examples: list[Sample]) -> TextNet:
        if self.run.plan.start == "random":
            raise DataError("A text model needs its encoder's weights. Use --start scratch.")
        network = TextNet(MINILM).eval()
        if self.from_shipped:
            graph = self.shipped.file_path("model.onnx")
            network.load_state_dict(read_weights(graph), strict=False)
            check_mean_error(network, [text for (text,) in examples], graph, self.max_mean_error)
        return network

    def logits(
        self, network: TextNet, batch: list[Sample], rng: np.random.Generator | None
    ) -> Tensor:
        return F.pad(_logits(network, [tokens for (tokens,) in batch])[:, None], (1, 0))

    def export(self, network: TextNet, training: Sequence[Entry], folder: Path) -> dict[str, Any]:
        texts = [next(self.samples(entry))[0] for entry in training[:64]]
        write_graph(network, texts, folder / "model.onnx", self.max_mean_error)
        for name in (TOKENIZER, WORDS, "LICENSE"):
            shutil.copy(self.shipped.path / name, folder)
        description = "MiniLM in int8: the chance that an English text would be labelled stressed."
        return {"description": description, "input": INPUT, "calibration": UNCALIBRATED}

    def predictor(self, folder: ModelFolder) -> Predictor:
        model = TextModel(folder)
        return lambda entry: [1 - (score := model(entry.text or "")), score]
