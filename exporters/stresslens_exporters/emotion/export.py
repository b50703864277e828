"""The emotion model's ONNX graph and card, and its accuracy as the file that is served."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import JsonValue

from stresslens_exporters.emotion.backbones import Backbone
from stresslens_exporters.emotion.ferplus import Faces, FerPlus
from stresslens_exporters.emotion.network import EmotionNet, ServedEmotionNet, folded_weights
from stresslens_exporters.graphs import write_checked_graph
from stresslens_exporters.own.plan import Plan
from stresslens_exporters.third_party.source import packaged_file
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.emotion import EMOTIONS, EmotionModel
from stresslens_models.folder import ModelFolder
from stresslens_models.manifest import Card

# The largest error allowed in a probability, with the weights stored as float16.
MAX_ERROR = 0.02


def card_fields(kind: Backbone) -> dict[str, Any]:
    return {
        "description": f"{kind.title}: the share of people who would name each of eight "
        "expressions in a face. It reads how a face looks, not what someone feels.",
        "input": f"uint8 grey (n, {kind.size_px}, {kind.size_px}), from "
        "stresslens.faces.alignment.aligned_face.",
        "labels": EMOTIONS,
    }


def write_graph(network: EmotionNet, faces: Pixels, folder: Path, *, public_weights: bool) -> None:
    """Write the graph, checked on `faces`, and the licence of any public starting weights."""
    # PyTorch's fused attention does not export with BEiT's position bias.
    for part in network.modules():
        if hasattr(part, "fused_attn"):
            vars(part)["fused_attn"] = False
    write_checked_graph(
        ServedEmotionNet(network),
        folder / "model.onnx",
        (torch.from_numpy(faces), {0: "n"}),
        max_error=MAX_ERROR,
        bits=16,
        weights=folded_weights(network),
    )
    if public_weights and (weights := network.kind.weights):
        apache = packaged_file("timm", "LICENSE").read_text(encoding="utf-8")
        notice = f"Fine-tuned from timm/{weights}, which is under this licence:\n\n"
        (folder / "LICENSE").write_text(notice + apache, encoding="utf-8")


def export(
    network: EmotionNet, data: FerPlus, folder: Path, plan: Plan, teachers: Sequence[ModelFolder]
) -> ModelFolder:
    """Write the folder of a network that learned from FERPlus, with its results in its card."""
    validation, test = (data.split(name).with_majority() for name in ("valid", "test"))
    training, kind = data.training(), network.kind
    public_weights = plan.start != "random" and kind.weights is not None
    start = f"ImageNet weights (timm/{kind.weights})" if public_weights else "Random weights"
    taught = " and ".join(each.manifest.description.partition(":")[0] for each in teachers)
    card = Card(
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
    examples = validation.aligned(kind.size_px)[:64]
    write_graph(network, examples, folder, public_weights=public_weights)
    model = EmotionModel(ModelFolder.seal(folder, card, [data.mesh]))
    commonest = int(np.bincount(training.labels).argmax())
    results: dict[str, JsonValue] = {
        "ferplus_validation": measure(model, validation, commonest),
        "ferplus_test": measure(model, test, commonest),
    }
    return ModelFolder.seal(folder, card.model_copy(update={"results": results}), [data.mesh])


def calibration_error(chances: Floats, happened: NDArray[Any]) -> float:
    """Return the expected calibration error, in ten bins."""
    gaps = np.bincount(np.minimum((chances * 10).astype(int), 9), weights=chances - happened)
    return float(np.abs(gaps).sum() / len(chances))


def predict(model: EmotionModel, faces: Faces) -> Floats:
    crops = faces.aligned(model.size_px)
    return np.concatenate([model(crops[at : at + 16])[0] for at in range(0, len(crops), 16)])


def measure(model: EmotionModel, faces: Faces, commonest: int) -> dict[str, JsonValue]:
    chances, votes = predict(model, faces), faces.votes[:, : len(EMOTIONS)]
    right, sure = chances.argmax(axis=1) == faces.labels, chances.max(axis=1)
    agreeing = votes[np.arange(len(votes)), chances.argmax(axis=1)] / votes.sum(axis=1)
    hits = {name: right[faces.labels == index] for index, name in enumerate(EMOTIONS)}
    recalls = {name: float(hit.mean()) for name, hit in hits.items() if len(hit)}
    return {
        "faces": len(faces),
        "faces_without_mesh": int(np.isnan(faces.meshes[:, 0, 0]).sum()),
        "accuracy": round(float(right.mean()), 4),
        "baseline_accuracy_commonest_class": round(float(np.mean(faces.labels == commonest)), 4),
        "mean_recall": round(float(np.mean(list(recalls.values()))), 4),
        "calibration_error_to_majority": round(calibration_error(sure, right), 4),
        "calibration_error_to_vote_shares": round(calibration_error(sure, agreeing), 4),
        "recall": {name: round(recall, 4) for name, recall in recalls.items()},
        "faces_by_class": {name: len(hit) for name, hit in hits.items()},
    }
