"""`stresslens-train video`: FUSE, STG-TCN and the verdict, which depend on an emotion model."""

import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import JsonValue

from stresslens.faces.extractor import Observation
from stresslens.models import ScoringModels
from stresslens.scoring.verdict import WEIGHTING, Verdict
from stresslens_exporters import verdict as fitting
from stresslens_exporters.calm_faces import CalmFace, read_calm_faces
from stresslens_exporters.emotion.ferplus import Faces, FerPlus
from stresslens_exporters.fuse import training as fuse
from stresslens_exporters.fuse.network import write_graph as write_fuse
from stresslens_exporters.own.entries import DISTRESS
from stresslens_exporters.stg_tcn import training as stg_tcn
from stresslens_exporters.stg_tcn.network import write_graphs as write_stg_tcn
from stresslens_exporters.video import cards, clips, evaluate
from stresslens_exporters.video.evaluate import MethodOutputs
from stresslens_exporters.video.recordings import RecordingSampler, photos
from stresslens_exporters.video.synthesis import ClipSynthesiser, SyntheticClips, digest
from stresslens_models.emotion import EmotionModel
from stresslens_models.folder import ModelFolder
from stresslens_models.fuse import FuseModel
from stresslens_models.manifest import ModelCard
from stresslens_models.stg_tcn import StgTcnModel

HELD_OUT_RECORDINGS = 4000
FOLDS = 3
CLIPS_PER_CALM_FACE = 8
# Synthetic clips, and whether each of them shows distress.
LabelledClips = tuple[SyntheticClips, NDArray[np.bool_]]


class VideoTrainer:
    """Pretrains both networks on FERPlus once, and then fine-tunes them with any calm people."""

    def __init__(
        self, synthesiser: ClipSynthesiser, faces: Faces, effort: float, work: Path
    ) -> None:
        self._synthesiser, self._effort = synthesiser, effort
        self._labelled = synthetic, distressed = _labelled_clips(synthesiser, faces)
        # Each folder is named after its inputs, so new data or a new emotion model starts anew.
        self._work = work / f"video-{digest(synthetic.embeddings, distressed)}"
        self._fuse_work = work / f"fuse-{digest(synthetic.colours, distressed)}"
        sampler = RecordingSampler(synthetic, distressed)
        self._stg_tcn = stg_tcn.pretrain(sampler, effort, self._work)
        self._fuse = fuse.pretrain(sampler, effort, self._fuse_work)

    def fine_tune(self, calm: list[CalmFace], version: str) -> list[ModelFolder]:
        """Return the folders of FUSE and STG-TCN, with no results in their cards yet."""
        # They are made grey and 48 px, like FERPlus, so that nothing gives their source away.
        stills = np.array([cv2.cvtColor(f.aligned.colour, cv2.COLOR_RGB2GRAY) for f in calm], "u1")
        repeated = stills.repeat(CLIPS_PER_CALM_FACE, axis=0)
        extra_calm = self._synthesiser.synthesise(repeated) if calm else None
        sampler, effort = RecordingSampler(*self._labelled, extra_calm), self._effort
        work = self._work / f"with-{digest(stills)}"
        colours, embeddings, points = (
            torch.from_numpy(table[:8, 0].copy())
            for table in (sampler.clips.colours, sampler.clips.embeddings, sampler.clips.points)
        )
        tuned_fuse = fuse.fine_tune(self._fuse, sampler, effort, self._fuse_work / work.name)
        write_fuse(tuned_fuse, colours, work / "fuse")
        tuned_stg_tcn = stg_tcn.fine_tune(self._stg_tcn, sampler, effort, work)
        write_stg_tcn(tuned_stg_tcn, embeddings.float(), points, work / "stg_tcn")
        facts = version, len(self._labelled[0]), len({face.photo.person for face in calm})
        return [
            ModelFolder.write_manifest(work / name, cards.method_card(name, *facts))
            for name in ("fuse", "stg_tcn")
        ]


def build(
    data: Path, work: Path, out: Path, effort: float, version: str, *, check_clips: bool
) -> list[ModelFolder]:
    """Without `check_clips`, neither FUSE nor STG-TCN gets a weight in the verdict."""
    if check_clips:
        clips.require_clips(data / "clips")
    emotion = ModelFolder.find("emotion", out)
    cv2.setNumThreads(1)
    mesh, model = ModelFolder.find("face_mesh"), EmotionModel(emotion)
    calm = read_calm_faces(data / "calm_faces", model.size_px)
    real = clips.read_clips(data / "clips", model.size_px) if check_clips else {}
    ferplus = FerPlus(data / "ferplus", work, mesh)
    synthesiser = ClipSynthesiser(mesh, emotion, work)
    validation, test = (ferplus.split(name).with_majority() for name in ("valid", "test"))
    trainer = VideoTrainer(synthesiser, ferplus.training().with_majority(), effort, work)
    folders = trainer.fine_tune(calm, version)
    scorer = _scorer(folders, fitting.fit_frames(model, validation, calm))

    count = max(round(effort * HELD_OUT_RECORDINGS), 200)
    validation_clips, test_clips = (_labelled_clips(synthesiser, f) for f in (validation, test))
    fitted = evaluate.EvalSet.of(RecordingSampler(*validation_clips), count, scorer)
    tested = evaluate.EvalSet.of(RecordingSampler(*test_clips), count, scorer)
    on_clips = {name: clips.analysed(each, model, scorer) for name, each in real.items()}
    passed = clips.passing(on_clips) if check_clips else []
    verdict = fitting.fit_combination(scorer.verdict, fitted.outputs, [WEIGHTING, *passed])
    scorer = replace(scorer, verdict=verdict)

    on_clips = {name: clips.analysed(each, model, scorer) for name, each in real.items()}
    on_calm = _cross_validated(calm, trainer, model, verdict)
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
        fields = folder.manifest.model_dump(include=set(ModelCard.model_fields)) | {
            "results": results
        }
        sealed.append(ModelFolder.write_manifest(out / name, ModelCard(**fields), [source]))

    on_photos = verdict.of_windows(MethodOutputs.of([photos(*test_clips)], scorer).scores)
    results = {
        **fitting.measure_frames(model, verdict, test),
        "ferplus_test_photos": fitting.measure_faces(on_photos, test_clips[1]),
        "error_in_share": fitting.compare_combinations(verdict, fitted.outputs, tested.outputs),
        "real_clips": {clip: asdict(stress) for clip, (stress, _) in on_clips.items()},
        "london_set": _by_trait(calm, [stress.label for stress, _ in on_calm]),
    }
    card = cards.verdict_card(version, len(validation), len(calm))
    weighted = [each for each in sealed if each.manifest.name in verdict.combination.weights]
    card = card.model_copy(update={"results": results, **verdict.card_fields})
    return [*sealed, ModelFolder.write_manifest(out / card.name, card, [emotion, *weighted])]


def _labelled_clips(synthesiser: ClipSynthesiser, faces: Faces) -> LabelledClips:
    synthetic = synthesiser.synthesise(faces.images)
    return synthetic, fitting.showing(DISTRESS, faces)[synthetic.source]


def _scorer(folders: list[ModelFolder], verdict: Verdict) -> ScoringModels:
    return ScoringModels(FuseModel(folders[0]), StgTcnModel(folders[1]), verdict)


def _cross_validated(
    calm: list[CalmFace], trainer: VideoTrainer, emotion: EmotionModel, verdict: Verdict
) -> list[clips.Result]:
    """Return each photo's result from networks that were not trained on that person."""
    people, results = sorted({face.photo.person for face in calm}), {}
    for fold in range(min(FOLDS, len(people))):
        held_out = people[fold::FOLDS]
        others = [face for face in calm if face.photo.person not in held_out]
        scorer = _scorer(trainer.fine_tune(others, "fold"), verdict)
        for index, face in enumerate(calm):
            if face.photo.person in held_out:
                results[index] = clips.analysed([Observation(0, face.aligned)], emotion, scorer)
    return [results[index] for index in range(len(calm))]


def _by_trait(calm: list[CalmFace], labels: list[str]) -> JsonValue:
    results: dict[str, JsonValue] = {}
    for trait in ("expression", "gender", "ethnicity"):
        values = np.array([getattr(face.photo, trait) or "not_given" for face in calm])
        results[trait] = {
            value: fitting.counted(np.array(labels)[values == value].tolist())
            for value in np.unique(values).tolist()
        }
    return results
