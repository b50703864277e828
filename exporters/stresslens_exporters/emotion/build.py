"""`stresslens-train emotion`: fitting, exporting and measuring the emotion model."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import torch

from stresslens_exporters.calm_faces import read_calm_faces
from stresslens_exporters.emotion.backbones import BACKBONES
from stresslens_exporters.emotion.export import export
from stresslens_exporters.emotion.ferplus import FerPlus
from stresslens_exporters.emotion.network import starting_network
from stresslens_exporters.emotion.training import Recipe, train
from stresslens_exporters.own.plan import Plan
from stresslens_models.emotion import EmotionModel
from stresslens_models.folder import ModelFolder

# Weights that have learned this task already are moved more gently.
SHIPPED_RATE_SHARE = 0.25


def build(
    data: Path, work: Path, out: Path, plan: Plan, teachers: Sequence[ModelFolder]
) -> ModelFolder:
    cv2.setNumThreads(1)
    kind = BACKBONES[plan.backbone]
    # The next stage needs these. They are read now, so that a fault shows before the long wait.
    read_calm_faces(data / "calm_faces", kind.size_px)
    ferplus = FerPlus(data / "ferplus", work, ModelFolder.find("face_mesh"))
    validation = ferplus.split("valid").with_majority()
    rate = kind.learning_rate * (SHIPPED_RATE_SHARE if plan.start == "shipped" else 1)
    recipe = Recipe(plan.epochs, rate)
    torch.manual_seed(recipe.seed)
    network = starting_network(kind, plan.start, validation.aligned(kind.size_px)[:256])
    taught = "".join(f"-{each.checksum[:8]}" for each in teachers)
    checkpoint = work / f"{plan.backbone}-{plan.start}{taught}.pt"
    models = [EmotionModel(each) for each in teachers]
    network = train(network, ferplus.training(), validation, recipe, checkpoint, models)
    return export(network, ferplus, out / "emotion", plan, teachers)
