"""The `quality` model: it learns from FERPlus faces that are covered or blurred at random."""

from pathlib import Path

import cv2
import numpy as np
import torch
from pydantic import JsonValue
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import trange

from stresslens.faces.alignment import DETAIL_PX
from stresslens.faces.detection import DEFECT_DISCOUNTED, DEFECT_REJECTED
from stresslens_exporters.emotion.augment import through_a_webcam
from stresslens_exporters.emotion.ferplus import FerPlus
from stresslens_exporters.graphs import write_checked_graph
from stresslens_exporters.loop import Losses, adamw, train
from stresslens_exporters.pixels import standardised
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.folder import ModelFolder
from stresslens_models.manifest import ModelCard
from stresslens_models.quality import LABELS, QualityModel

STEPS = 6000
BATCH = 64
# The part of a crop with the eyes, nose and mouth.
CORE = np.s_[12:42, 9:39]
# With a share of that part hidden that lies between these, a face is neither clear nor covered.
CLEAR_TO, COVERED_FROM = 0.08, 0.3
# The blur's standard deviation, in pixels of the crop.
BLURRED = (1.8, 4.0)


class QualityNet(nn.Module):
    """It sees grey alone, so that no colour of skin can count as a cover."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for before, after in ((1, 16), (16, 24), (24, 32), (32, 48)):
            self.layers.extend(
                [nn.Conv2d(before, after, 3, 2, 1), nn.BatchNorm2d(after), nn.ReLU()]
            )
        self.layers.extend([nn.Flatten(), nn.Linear(48 * 9, len(LABELS))])

    def forward(self, faces: Tensor) -> Tensor:
        logits: Tensor = self.layers(standardised(faces.float().mean(dim=3)[:, None]))
        return logits


def degraded(faces: Pixels, index: int, rng: np.random.Generator) -> tuple[Pixels, list[bool]]:
    """Return one face, perhaps covered or blurred, and whether it is each of those."""
    face = faces[index].astype(np.float32)
    covered, blurred = rng.random() < 0.35, rng.random() < 0.2
    if covered or rng.random() < 0.3:
        face += _outline(covered, rng) * (_cover(faces, face, rng) - face)
    if blurred:
        across, along = rng.permutation([rng.uniform(*BLURRED), rng.uniform(1, BLURRED[1])])
        face = np.asarray(cv2.GaussianBlur(face, (0, 0), across, sigmaY=along), np.float32)
    grey = through_a_webcam(face.clip(0, 255).astype(np.uint8), rng)
    return grey[:, :: rng.choice([-1, 1]), None].repeat(3, axis=2), [covered, blurred]


def _outline(covering: bool, rng: np.random.Generator) -> Floats:
    while True:
        mask = np.zeros((DETAIL_PX, DETAIL_PX), np.float32)
        centre, size = rng.uniform(0, DETAIL_PX, 2), rng.uniform(6, 70 if covering else 24, 2)
        box = cv2.RotatedRect(centre.tolist(), size.tolist(), rng.choice([0, rng.uniform(0, 180)]))
        if rng.random() < 0.5:
            cv2.ellipse(mask, (box.center, box.size, box.angle), 1.0, cv2.FILLED)
        else:
            cv2.fillConvexPoly(mask, np.rint(box.points()).astype(np.int32), 1.0)
        share = mask[CORE].mean()
        if COVERED_FROM <= share < 0.85 if covering else share <= CLEAR_TO:
            return np.asarray(cv2.GaussianBlur(mask, (0, 0), 0.6), np.float32)


def _cover(faces: Pixels, face: Floats, rng: np.random.Generator) -> Floats:
    """Imitate cloth, hair or a hand with a tone, a scrap of another picture and perhaps ribs."""
    size = rng.integers(3, 14)
    top, left = rng.integers(DETAIL_PX - size, size=2)
    scrap = faces[rng.integers(len(faces))][top : top + size, left : left + size]
    texture = cv2.resize(np.rot90(scrap, int(rng.integers(4))).astype(np.float32), face.shape)
    slope = rng.normal(0, 0.6, 2)
    ribs = np.sin(np.add.outer(*(each * np.arange(DETAIL_PX) for each in slope)))
    tone = face[CORE].mean() * rng.uniform(0.8, 1.3) if rng.random() < 0.5 else rng.uniform(0, 255)
    pattern = rng.random() * (texture - texture.mean()) + rng.choice([0, 15]) * rng.random() * ribs
    return np.asarray(tone + pattern, np.float32)


def build(data: Path, work: Path, out: Path, effort: float, version: str) -> ModelFolder:
    cv2.setNumThreads(1)
    ferplus = FerPlus(data / "ferplus", work, mesh := ModelFolder.find("face_mesh"))
    faces, test = (each.aligned(DETAIL_PX) for each in (ferplus.training(), ferplus.split("test")))
    torch.manual_seed(0)
    network, rng, steps = QualityNet(), np.random.default_rng(0), max(round(effort * STEPS), 1)

    def losses(_: int) -> Losses:
        for step in trange(steps, desc="training"):
            batch = [degraded(faces, index, rng) for index in rng.integers(len(faces), size=BATCH)]
            images, truth = (torch.from_numpy(np.array(part)) for part in zip(*batch, strict=True))
            loss = F.binary_cross_entropy_with_logits(network(images), truth.float())
            yield (step + 0.5) / steps, loss

    train(network, adamw(network, 4e-3, weight_decay=0.02), losses)
    card = ModelCard(
        name="quality",
        version=version,
        description="A four-layer network: the chances that a face is covered, and that it is "
        "blurred. It has seen only made-up covers and blur.",
        training_data=f"{len(faces):,} FERPlus training faces (Barsoum et al. 2016; images from "
        "FER2013, Goodfellow et al. 2013), spoiled at random.",
        licence="The FER2013 images state no licence, so check that your use allows a model that "
        "was trained on them.",
        input="uint8 RGB (1, 48, 48, 3), from stresslens.faces.alignment.aligned_colour.",
        labels=LABELS,
    )
    folder, example = out / card.name, torch.from_numpy(degraded(faces, 0, rng)[0][None].copy())
    module = nn.Sequential(network, nn.Sigmoid())
    write_checked_graph(module, folder / "model.onnx", (example, {}), max_error=1e-3)
    results = _measure(QualityModel(ModelFolder.write_manifest(folder, card)), test)
    return ModelFolder.write_manifest(folder, card.model_copy(update={"results": results}), [mesh])


def _measure(model: QualityModel, faces: Pixels) -> dict[str, JsonValue]:
    rng = np.random.default_rng(0)
    images, truths = zip(*(degraded(faces, index, rng) for index in range(len(faces))), strict=True)
    doubts, truth = np.array([max(model(image)) for image in images]), np.array(truths)
    groups = {"clear": ~truth.any(axis=1), **dict(zip(LABELS, truth.T, strict=True))}
    return {
        f"ferplus_test_{name}": {
            "faces": int(rows.sum()),
            "share_that_counts_for_less": round(
                float(np.mean(doubts[rows] > DEFECT_DISCOUNTED)), 4
            ),
            "share_that_is_left_out": round(float(np.mean(doubts[rows] >= DEFECT_REJECTED)), 4),
        }
        for name, rows in groups.items()
    }
