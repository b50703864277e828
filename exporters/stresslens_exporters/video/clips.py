"""Checks on real clips, which nothing trains on. A method that fails them gets no weight."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from stresslens.faces.extractor import Observation
from stresslens.faces.screen_time import ScreenTime
from stresslens.media.recording import Recording
from stresslens.models import Models, ModelSet, ScoringModels
from stresslens.schema import Methods, Stress
from stresslens.scoring.verdict import FUSE, STG_TCN
from stresslens_exporters.own.entries import DataError
from stresslens_exporters.scoring import score_observations
from stresslens_models.emotion import EmotionModel

log = logging.getLogger(__name__)

FPS = 10
CHANGING = "crying_then_smiling.mp4"
CRYING, SMILING = f"{CHANGING}, first 8 s", f"{CHANGING}, last 6 s"
CALM = ("webcam_a.mp4", "talking_a.mp4", "talking_b.mp4")
Result = tuple[Stress, Methods]


def require_clips(folder: Path) -> None:
    """Raise DataError unless `folder` has every clip that the checks read."""
    if missing := [name for name in (CHANGING, *CALM) if not (folder / name).is_file()]:
        raise DataError(
            f"{folder} lacks {', '.join(missing)}. FUSE and STG-TCN count in the verdict only if "
            f"they pass checks on real clips. {CHANGING} must show someone who cries for the first "
            "8 s and smiles for the last 6 s, and each of the others a calm person. Add clips of "
            "your own under these names, or pass --no-clips to give neither method any weight."
        )


def read_clips(folder: Path, size_px: int) -> dict[str, list[Observation]]:
    clips, models = {}, Models(ModelSet.find())
    for path in sorted(path for path in folder.rglob("[!.]*") if path.is_file()):
        screen_time = ScreenTime()
        scenes = list(map(models.face_extractor(size_px), Recording(path, FPS, 600).frames()))
        for scene in scenes:
            screen_time.add(scene)
        screen_time.finish(scenes[-1].t_s + 1 / FPS)
        clips[path.relative_to(folder).as_posix()] = [
            scene.observation(screen_time.main_person) for scene in scenes
        ]
    if changing := clips.get(CHANGING):
        clips[CRYING], clips[SMILING] = changing[: 8 * FPS], changing[-6 * FPS :]
    return clips


def analysed(
    observations: Sequence[Observation], emotion: EmotionModel, scorer: ScoringModels
) -> Result:
    scored = score_observations(observations, observations[-1].t_s + 1 / FPS, emotion, scorer)
    return scored.stress, scored.methods


def passing(results: Mapping[str, Result]) -> list[str]:
    """Return the methods that rate crying above smiling, and call every calm clip calm."""
    passed = []
    for method in (FUSE, STG_TCN):
        crying, smiling, *calm = (_result(results[n][1], method) for n in (CRYING, SMILING, *CALM))
        if crying[1] > smiling[1] and all(label in ("neutral", "low") for label, _ in calm):
            passed.append(method)
        else:
            log.warning("%s fails the checks on real clips, so it gets no weight.", method)
    return passed


def _result(methods: Methods, method: str) -> tuple[str, float]:
    """Return the method's label, and its chance that the clip is not calm."""
    if method == FUSE and methods.fuse:
        return methods.fuse.label, methods.fuse.probability
    if method == STG_TCN and methods.stg_tcn:
        return methods.stg_tcn.label, 1 - methods.stg_tcn.probabilities["low"]
    return "unknown", float("nan")
