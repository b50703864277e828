"""Refitting the verdict on the validation people, whom no model has learned from."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from stresslens.faces.extractor import AlignedFace
from stresslens.models import ScoringModels
from stresslens.scoring.verdict import METHODS, WEIGHTING_ALONE, Verdict
from stresslens_exporters.own.entries import DataError, Entry, Split
from stresslens_exporters.own.run import Run
from stresslens_exporters.verdict import (
    MIN_GAIN,
    compare_combinations,
    fit_calibration,
    fit_combination,
    fit_thresholds,
    squared_error,
)
from stresslens_exporters.video.evaluate import MethodOutputs
from stresslens_exporters.video.training import score_entry
from stresslens_models.emotion import EmotionModel
from stresslens_models.folder import ModelFolder
from stresslens_models.fuse import FuseModel
from stresslens_models.manifest import ModelCard
from stresslens_models.stg_tcn import StgTcnModel

log = logging.getLogger(__name__)

# This penalty keeps the curve gentle where a few validation people happen to separate perfectly.
INVERSE_PENALTY = 1.0


def refit_verdict(run: Run, stage: Path, *, new_emotion: bool) -> None:
    """Write a verdict for the models in `stage`. A new emotion model is also calibrated."""
    folders = {
        name: ModelFolder.find(name, stage) for name in ("emotion", "fuse", "stg_tcn", "verdict")
    }
    emotion, old = EmotionModel(folders["emotion"]), folders["verdict"]
    if folders["stg_tcn"].manifest.fitted_on.get("emotion") != folders["emotion"].checksum:
        raise DataError("STG-TCN was fitted beside another emotion model than the one in --out.")
    # With this combination, a window's score is its frames' mean, which no reach may cap here.
    verdict = replace(Verdict.of(old), combination=WEIGHTING_ALONE, reach="high")
    if new_emotion:
        verdict = fit_frame_verdict(run, emotion)
    scorer = ScoringModels(FuseModel(folders["fuse"]), StgTcnModel(folders["stg_tcn"]), verdict)
    validation, test = (
        _outputs(run, _entries(run, s), emotion, scorer) for s in ("validation", "test")
    )
    verdict = fit_combination(verdict, validation, METHODS, INVERSE_PENALTY)
    error = squared_error(verdict, validation)
    if error > (1 - MIN_GAIN) * validation.share.var():
        log.warning("On the validation people, the combined score is no better than a constant.")
    people = len({entry.person for entry in _entries(run, "validation")})
    frames = "So were the" if new_emotion else "From the verdict before it come the"
    inherited = "" if new_emotion else old.manifest.licence
    card = ModelCard(
        name="verdict",
        version=run.plan.version,
        description="The headline score. For a window it estimates the data's label, with low as 0 "
        "and high as 1. If no method rises with the label, it is emotion weighting's own score.",
        training_data=f"The combination was fitted on {people} validation people from "
        f"{run.dataset.index.about}. {frames} frames' calibration and the states' thresholds.",
        licence=f"The terms of its training data apply. {inherited}",
        input=old.manifest.input,
        labels=old.manifest.labels,
        results={
            "error_in_label": compare_combinations(verdict, validation, test, INVERSE_PENALTY)
        },
        **replace(verdict, reach=old.manifest.effective_reach).card_fields,
    )
    weighted = [folders[name] for name in verdict.combination.weights if name in folders]
    ModelFolder.write_manifest(stage / "verdict", card, [folders["emotion"], *weighted])


def _entries(run: Run, split: Split) -> list[Entry]:
    return [entry for entry in run.dataset.index.entries if entry.split == split and entry.path]


def fit_frame_verdict(run: Run, emotion: EmotionModel) -> Verdict:
    rows, distressed = [], []
    for entry in _entries(run, "validation"):
        for each in run.dataset.observations(entry, emotion.size_px):
            if isinstance(each.face, AlignedFace):
                rows.append(emotion(each.face.crop[None])[0][0])
                distressed.append(entry.level > 0)
    emotions, truth = np.array(rows), np.array(distressed)
    try:
        calibration = fit_calibration(emotions, truth)
    except (DataError, ValueError) as error:  # scikit-learn raises the second for one class.
        raise DataError(f"The verdict cannot be fitted on the validation people. {error}") from None
    return Verdict(fit_thresholds(emotions[~truth]), calibration)


def _outputs(
    run: Run, entries: Sequence[Entry], emotion: EmotionModel, scorer: ScoringModels
) -> MethodOutputs:
    rows = [
        (entry.level / 2, window.stress.score, fuse.probability, [*stg_tcn.probabilities.values()])
        for entry in entries
        for window in score_entry(run.dataset, entry, emotion, scorer).windows
        if (fuse := window.methods.fuse) and (stg_tcn := window.methods.stg_tcn)
    ]
    return MethodOutputs(*(np.array(column, np.float32) for column in zip(*rows, strict=True)))
