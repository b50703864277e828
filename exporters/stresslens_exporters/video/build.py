"""From data and an emotion model to the folders that rest on it: `fuse`, `stg_tcn`, `verdict`."""

import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from stresslens.faces.extractor import Observation
from stresslens.models import WindowModels
from stresslens.scoring.verdict import WEIGHTING, Verdict
from stresslens_exporters.calm_faces import CalmFace, read_calm_faces
from stresslens_exporters.emotion.ferplus import Faces, FerPlus
from stresslens_exporters.own.entries import DISTRESS
from stresslens_exporters.verdict import counted, fit_frames, measure_faces, measure_frames, showing
from stresslens_exporters.video import cards, clips, combination, evaluate
from stresslens_exporters.video.evaluate import Outputs
from stresslens_exporters.video.recordings import Editor, photos
from stresslens_exporters.video.school import School
from stresslens_exporters.video.takes import Studio, Takes
from stresslens_models.emotion import EmotionModel
from stresslens_models.folder import ModelFolder
from stresslens_models.fuse import FuseModel
from stresslens_models.manifest import Card
from stresslens_models.stg_tcn import StgTcnModel

HELD_OUT_RECORDINGS = 4000
FOLDS = 3


def build(
    data: Path, work: Path, out: Path, emotion: ModelFolder, effort: float, version: str
) -> list[ModelFolder]:
    cv2.setNumThreads(1)
    mesh, model = ModelFolder.find("face_mesh"), EmotionModel(emotion)
    calm = read_calm_faces(data / "calm_faces", model.size_px)
    real = clips.read_clips(data / "clips", model.size_px)
    ferplus, studio = FerPlus(data / "ferplus", work, mesh), Studio(mesh, emotion, work)
    validation, test = (ferplus.split(name).with_majority() for name in ("valid", "test"))
    school = School(studio, *_filmed(studio, ferplus.training().with_majority()), effort, work)
    folders = school.graduate(calm, version)
    scorer = _scorer(folders, fit_frames(model, validation, calm))

    count = max(round(effort * HELD_OUT_RECORDINGS), 200)
    test_takes = _filmed(studio, test)
    fitted = evaluate.Trial.of(Editor(*_filmed(studio, validation)), count, scorer)
    tested = evaluate.Trial.of(Editor(*test_takes), count, scorer)
    passed = clips.passing({n: clips.analysed(each, model, scorer) for n, each in real.items()})
    verdict = combination.combined(scorer.verdict, fitted.outputs, [WEIGHTING, *passed])
    scorer = replace(scorer, verdict=verdict)

    on_clips = {name: clips.analysed(each, model, scorer) for name, each in real.items()}
    on_calm = _cross_validated(calm, school, model, verdict)
    accuracies, sealed = evaluate.measure(scorer, fitted, tested), []
    for folder, source in zip(folders, (mesh, emotion), strict=True):
        name = folder.manifest.name
        results: dict[str, Any] = {
            "ferplus_test_recordings": accuracies[name],
            "passes_real_clip_checks": name in passed,
            "real_clips": {clip: asdict(methods)[name] for clip, (_, methods) in on_clips.items()},
            "london_set": _by_trait(calm, [asdict(m)[name]["label"] for _, m in on_calm]),
        }
        shutil.copytree(folder.path, out / name, dirs_exist_ok=True)
        card = Card(**folder.manifest.model_dump(include=set(Card.model_fields)))
        sealed.append(ModelFolder.seal(out / name, _with(card, results=results), [source]))

    on_photos = verdict.of_windows(Outputs.of([photos(*test_takes)], scorer).scores)
    results = {
        **measure_frames(model, verdict, test),
        "ferplus_test_photos": measure_faces(on_photos, test_takes[1]),
        "error_in_share": combination.compare(verdict, fitted.outputs, tested.outputs),
        "real_clips": {clip: asdict(stress) for clip, (stress, _) in on_clips.items()},
        "london_set": _by_trait(calm, [stress.label for stress, _ in on_calm]),
    }
    card = cards.verdict_card(version, len(validation), len(calm))
    weighted = [each for each in sealed if each.manifest.name in verdict.combination.weights]
    card = _with(card, results=results, **verdict.card_fields)
    return [*sealed, ModelFolder.seal(out / card.name, card, [emotion, *weighted])]


def _with(card: Card, **fields: Any) -> Card:
    return card.model_copy(update=fields)


def _filmed(studio: Studio, faces: Faces) -> tuple[Takes, NDArray[np.bool_]]:
    takes = studio.film(faces.images)
    return takes, showing(DISTRESS, faces)[takes.source]


def _scorer(folders: tuple[ModelFolder, ModelFolder], verdict: Verdict) -> WindowModels:
    return WindowModels(FuseModel(folders[0]), StgTcnModel(folders[1]), verdict)


def _cross_validated(
    calm: list[CalmFace], school: School, emotion: EmotionModel, verdict: Verdict
) -> list[clips.Result]:
    """Each photo's result, from networks that have not met that person."""
    people, results = sorted({face.person for face in calm}), {}
    for fold in range(min(FOLDS, len(people))):
        held_out = people[fold::FOLDS]
        folders = school.graduate([face for face in calm if face.person not in held_out], "fold")
        scorer = _scorer(folders, verdict)
        for index, face in enumerate(calm):
            if face.person in held_out:
                results[index] = clips.analysed([Observation(0, face.seen)], emotion, scorer)
    return [results[index] for index in range(len(calm))]


def _by_trait(calm: list[CalmFace], labels: list[str]) -> JsonValue:
    results: dict[str, JsonValue] = {}
    for trait in ("expression", "gender", "ethnicity"):
        values = np.array([getattr(face, trait) or "not_given" for face in calm])
        results[trait] = {
            value: counted(np.array(labels)[values == value].tolist())
            for value in np.unique(values).tolist()
        }
    return results
