"""`stresslens-train emotion`: fitting, exporting and measuring the emotion model."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from pydantic import JsonValue

from stresslens_exporters.calm_faces import read_calm_faces
from stresslens_exporters.emotion.backbones import BACKBONES
from stresslens_exporters.emotion.ferplus import FerPlus, measure
from stresslens_exporters.emotion.network import card_fields, starting_network, write_graph
from stresslens_exporters.emotion.training import Recipe, train
from stresslens_exporters.own.plan import Plan
from stresslens_models.emotion import EmotionModel
from stresslens_models.folder import ModelFolder
from stresslens_models.manifest import ModelCard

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
    validation, test = (ferplus.split(name).with_majority() for name in ("valid", "test"))
    training, examples = ferplus.training(), validation.aligned(kind.size_px)[:256]
    rate = kind.learning_rate * (SHIPPED_RATE_SHARE if plan.start == "shipped" else 1)
    recipe = Recipe(plan.epochs, rate)
    torch.manual_seed(recipe.seed)
    network = starting_network(kind, plan.start, examples)
    suffix = "".join(f"-{each.checksum[:8]}" for each in teachers)
    checkpoint = work / f"{plan.backbone}-{plan.start}{suffix}.pt"
    models = [EmotionModel(each) for each in teachers]
    network = train(network, training, validation, recipe, checkpoint, models)

    public_weights = plan.start != "random" and kind.weights is not None
    start = f"ImageNet weights (timm/{kind.weights})" if public_weights else "Random weights"
    taught = " and ".join(each.manifest.description.partition(":")[0] for each in teachers)
    card = ModelCard(
        name="emotion",
        version=plan.version,
        training_data=f"{start}, trained on the crowd votes for {len(training):,} FERPlus faces: "
        "grey 48 px web photos, many of them posed. Votes: Barsoum et al. 2016. Images: FER2013, "
        f"Goodfellow et al. 2013.{taught and f' Distilled from {taught}.'} It has seen no video "
        "and no stress labels.",
        licence=f"{'Starting weights: Apache-2.0. ' * public_weights}FERPlus votes: MIT. The "
        "FER2013 images state no licence, so check that your use allows a model that was trained "
        "on them.",
        **card_fields(kind),
    )
    write_graph(network, examples[:64], folder := out / card.name, public_weights=public_weights)
    model = EmotionModel(ModelFolder.write_manifest(folder, card, [ferplus.mesh]))
    commonest = int(np.bincount(training.labels).argmax())
    results: dict[str, JsonValue] = {
        "ferplus_validation": measure(model, validation, commonest),
        "ferplus_test": measure(model, test, commonest),
    }
    return ModelFolder.write_manifest(
        folder, card.model_copy(update={"results": results}), [ferplus.mesh]
    )
