"""The text model, on each chunk of a manifest's texts."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stresslens.methods.text_behaviour import EnglishDetector, words_in
from stresslens_exporters.learners.learner import Learner, Sample, Served
from stresslens_exporters.own.entries import DataError, Entry
from stresslens_exporters.own.run import Run
from stresslens_exporters.text.export import export
from stresslens_exporters.text.measure import UNCALIBRATED
from stresslens_exporters.text.network import TextNet
from stresslens_exporters.text.train import MINILM, logits_of
from stresslens_exporters.weights import expect_small, restore
from stresslens_models.folder import TOKENIZER, WORDS, ModelFolder
from stresslens_models.runtime import Session
from stresslens_models.text import Chunker, TextModel

# int8 moves a single score by up to a fifth, so it is their mean error that is checked.
MAX_MEAN_ERROR = 0.1


@torch.no_grad()
def _compare(network: TextNet, graph: Path, samples: list[Sample]) -> None:
    session, gaps = Session(graph), []
    for (tokens,) in samples:
        served = torch.from_numpy(session(tokens[None].numpy())[0])
        gaps.append(abs((network(tokens[None]).sigmoid() - served.sigmoid()).item()))
    expect_small(float(np.mean(gaps)), MAX_MEAN_ERROR)


class TextLearner(Learner):
    needs = "English texts"
    learning_rate = 5e-5

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._chunker = Chunker(self.shipped.graph(TOKENIZER))
        self._is_english = EnglishDetector(
            self.shipped.graph(WORDS).read_text(encoding="utf-8").split()
        )

    def takes(self, entry: Entry) -> bool:
        """The service scores no other text."""
        return self._is_english(words_in(entry.text or ""))

    def samples(self, entry: Entry) -> Iterator[Sample]:
        return ((torch.from_numpy(chunk),) for chunk in self._chunker(entry.text or ""))

    def network(self, examples: list[Sample]) -> TextNet:
        if self.run.plan.start == "random":
            raise DataError("A text model needs its encoder's weights. Use --start scratch.")
        network = TextNet(MINILM).eval()
        if self.from_shipped:
            restore(network, graph := self.shipped.graph("model.onnx"))
            _compare(network, graph, examples)
        return network

    def logits(
        self, network: TextNet, batch: list[Sample], rng: np.random.Generator | None
    ) -> Tensor:
        return F.pad(logits_of(network, [tokens for (tokens,) in batch])[:, None], (1, 0))

    def write(self, network: TextNet, training: Sequence[Entry], folder: Path) -> dict[str, Any]:
        export(network, self._chunker(training[0].text or "")[0], folder / "model.onnx")
        _compare(network, folder / "model.onnx", [next(self.samples(e)) for e in training[:64]])
        for name in (TOKENIZER, WORDS, "LICENSE"):
            shutil.copy(self.shipped.path / name, folder)
        description = "MiniLM in int8: the chance that an English text would be labelled stressed."
        return {"description": description, "calibration": UNCALIBRATED}

    def served(self, folder: ModelFolder) -> Served:
        model = TextModel(folder)
        return lambda entry: [1 - (score := model(entry.text or "")), score]
