"""Fine-tuning the emotion network, on FERPlus votes or on faces that a manifest labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from stresslens.downsampled import DownsampledList
from stresslens.faces.alignment import DETAIL_PX, RotatedSquare, enlarged
from stresslens.faces.extractor import AlignedFace
from stresslens_exporters import loop
from stresslens_exporters.emotion.augment import augmented_face
from stresslens_exporters.emotion.backbones import BACKBONES
from stresslens_exporters.emotion.depthwise import speed_up
from stresslens_exporters.emotion.ferplus import Faces
from stresslens_exporters.emotion.network import (
    EmotionNet,
    card_fields,
    starting_network,
    write_graph,
)
from stresslens_exporters.own.entries import Entry
from stresslens_exporters.own.learner import Learner, Predictor, Sample
from stresslens_exporters.own.run import Run
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.emotion import EMOTIONS, EmotionModel
from stresslens_models.folder import ModelFolder

# A recording gives at most this many frames, as neighbouring frames teach nearly the same.
FRAMES = 16
FULL_CROP = RotatedSquare(DETAIL_PX / 2, DETAIL_PX / 2, DETAIL_PX)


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
    device, size_px = loop.best_device(), network.kind.size_px
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    # Depthwise convolutions gain nothing from bf16.
    dense = not (device.type == "cpu" and speed_up(network))

    votes = training.votes[:, : len(EMOTIONS)]
    targets = votes / votes.sum(axis=1, keepdims=True)
    frequencies = np.maximum(targets.mean(axis=0), 1e-6)
    chances = (targets @ frequencies**-recipe.rebalance).astype(np.float64)
    squares = training.squares()
    validation_faces = torch.from_numpy(validation.aligned(size_px)).to(device)

    def losses(epoch: int) -> loop.Losses:
        rng = loop.seed_epoch(recipe.seed, epoch)
        batches = _draw_batches(chances, recipe.batch_size, rng)
        for step, batch in enumerate(batches):
            faces = np.stack(
                [augmented_face(training.images[i], squares[i], size_px, rng) for i in batch]
            )
            with loop.mixed_precision(device, wanted=dense):
                logits, _ = network(torch.from_numpy(faces).to(device))
            mixed = np.mean([targets[batch], *(_soft_labels(t, faces) for t in teachers)], axis=0)
            loss = F.cross_entropy(logits, torch.from_numpy(mixed).to(device))
            yield (epoch + step / len(batches)) / recipe.epochs, loss

    def accuracy() -> float:
        logits = torch.cat([network(batch)[0] for batch in torch.split(validation_faces, 128)])
        return float(np.mean(logits.cpu().numpy().argmax(axis=1) == validation.labels))

    loop.train(
        network,
        loop.adamw(network, recipe.learning_rate, recipe.weight_decay),
        losses,
        recipe.epochs,
        validation=loop.Validation("best_accuracy", accuracy, keep="highest"),
        checkpoint=loop.Checkpoint(checkpoint, recipe),
    )
    # The copy has plain convolutions again, which can be exported.
    plain = EmotionNet(network.kind, pretrained=False)
    plain.load_state_dict(network.state_dict())
    return plain.eval()


def _soft_labels(teacher: EmotionModel, faces: Pixels) -> Floats:
    """The teacher labels the augmented faces, so it shows how much of an emotion is still seen."""
    return teacher(np.stack([enlarged(face, teacher.size_px) for face in faces]))[0]


def _draw_batches(chances: NDArray[Any], size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Draw an epoch's indices by systematic sampling, which leaves out as few faces as it can."""
    count = len(chances) // size * size
    order = rng.permutation(len(chances))
    marks = (np.arange(count) + rng.random()) / count * chances.sum()
    drawn = order[np.searchsorted(np.cumsum(chances[order])[:-1], marks)]
    return rng.permutation(drawn).reshape(-1, size)


class EmotionLearner(Learner):
    labels = EMOTIONS
    needs = "recordings or photos that are labelled with an emotion"

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._kind = BACKBONES[run.plan.backbone]
        self.learning_rate = self._kind.learning_rate / (10 if self.from_shipped else 1)
        self.fitted_on = [ModelFolder.find("face_mesh", run.record.models_dir)]

    def accepts(self, entry: Entry) -> bool:
        return entry.path is not None and entry.label in EMOTIONS

    def class_index(self, entry: Entry) -> int:
        return EMOTIONS.index(entry.label)

    def samples(self, entry: Entry) -> Iterator[Sample]:
        crops: DownsampledList[Pixels] = DownsampledList(FRAMES)
        for each in self.run.dataset.observations(entry):
            if isinstance(each.face, AlignedFace):
                crops.add(each.face.crop)
        return ((torch.tensor(crop),) for crop in crops.items)

    def network(self, examples: list[Sample]) -> EmotionNet:
        return starting_network(self._kind, self.run.plan.start, self._faces(examples))

    def logits(
        self, network: EmotionNet, batch: list[Sample], rng: np.random.Generator | None
    ) -> Tensor:
        faces = torch.from_numpy(self._faces(batch, rng)).to(network.classifier.weight.device)
        logits: Tensor = network(faces)[0]
        return logits

    def export(
        self, network: EmotionNet, training: Sequence[Entry], folder: Path
    ) -> dict[str, Any]:
        faces = self._faces([next(self.samples(entry)) for entry in training[:8]])
        write_graph(network, faces, folder, public_weights=self.run.plan.start != "random")
        return card_fields(self._kind)

    def predictor(self, folder: ModelFolder) -> Predictor:
        model = EmotionModel(folder)
        return lambda entry: model(self._faces(list(self.samples(entry))))[0].mean(axis=0).tolist()

    def _faces(self, batch: list[Sample], rng: np.random.Generator | None = None) -> Pixels:
        size, crops = self._kind.size_px, (crop.numpy() for (crop,) in batch)
        if rng:
            return np.stack([augmented_face(crop, FULL_CROP, size, rng) for crop in crops])
        return np.stack([enlarged(crop, size) for crop in crops])
