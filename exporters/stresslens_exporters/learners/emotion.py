"""The emotion model, on frames of recordings or photos that are labelled with an emotion."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stresslens.downsampled import DownsampledList
from stresslens.faces.alignment import DETAIL_PX, Square, enlarged
from stresslens.faces.extractor import AlignedFace
from stresslens_exporters.emotion.augment import augmented_face
from stresslens_exporters.emotion.backbones import BACKBONES
from stresslens_exporters.emotion.export import card_fields, write_graph
from stresslens_exporters.emotion.network import EmotionNet, starting_network
from stresslens_exporters.learners.learner import Learner, Sample, Served, stacked
from stresslens_exporters.own.entries import Entry
from stresslens_exporters.own.run import Run
from stresslens_models.arrays import Pixels
from stresslens_models.emotion import EMOTIONS, EmotionModel
from stresslens_models.folder import ModelFolder

# Neighbouring frames teach nearly the same.
FRAMES = 16
WHOLE_CROP = Square(DETAIL_PX / 2, DETAIL_PX / 2, DETAIL_PX)


class EmotionLearner(Learner):
    labels = EMOTIONS
    needs = "recordings or photos that are labelled with an emotion"

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._kind = BACKBONES[run.plan.backbone]
        self.learning_rate = self._kind.learning_rate / (10 if self.from_shipped else 1)
        self.fitted_on = [ModelFolder.find("face_mesh", run.record.models_dir)]

    def takes(self, entry: Entry) -> bool:
        return entry.path is not None and entry.label in EMOTIONS

    def truth(self, entry: Entry) -> int:
        return EMOTIONS.index(entry.label)

    def samples(self, entry: Entry) -> Iterator[Sample]:
        crops: DownsampledList[Pixels] = DownsampledList(FRAMES)
        for each in self.run.dataset.observations(entry):
            if isinstance(each.seen, AlignedFace):
                crops.add(each.seen.crop)
        return ((torch.tensor(crop),) for crop in crops.items)

    def network(self, examples: list[Sample]) -> EmotionNet:
        return starting_network(self._kind, self.run.plan.start, self._faces(examples))

    def logits(
        self, network: EmotionNet, batch: list[Sample], rng: np.random.Generator | None
    ) -> Tensor:
        (faces,) = stacked([(torch.from_numpy(each),) for each in self._faces(batch, rng)], network)
        logits: Tensor = network(faces)[0]
        return logits

    def write(self, network: EmotionNet, training: Sequence[Entry], folder: Path) -> dict[str, Any]:
        faces = self._faces([next(self.samples(entry)) for entry in training[:8]])
        write_graph(network, faces, folder, public_weights=self.run.plan.start != "random")
        return card_fields(self._kind)

    def served(self, folder: ModelFolder) -> Served:
        model = EmotionModel(folder)
        return lambda entry: model(self._faces(list(self.samples(entry))))[0].mean(axis=0).tolist()

    def _faces(self, batch: list[Sample], rng: np.random.Generator | None = None) -> Pixels:
        size, crops = self._kind.size_px, (crop.numpy() for (crop,) in batch)
        if rng:
            return np.stack([augmented_face(crop, WHOLE_CROP, size, rng) for crop in crops])
        return np.stack([enlarged(crop, size) for crop in crops])
