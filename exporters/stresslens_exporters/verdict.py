"""Calibrating a frame's stress score and the states' thresholds for one emotion model."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

from stresslens.labels import stress_with_label
from stresslens.methods.emotion_weighting import STATES, named, state_scores
from stresslens.scoring.verdict import WEIGHTING, Verdict, stress_state
from stresslens_exporters.calm_faces import CalmFace
from stresslens_exporters.emotion.export import calibration_error, predict
from stresslens_exporters.emotion.ferplus import Faces
from stresslens_exporters.own.entries import DISTRESS, DataError
from stresslens_models.arrays import Floats
from stresslens_models.emotion import EMOTIONS, EmotionModel
from stresslens_models.manifest import Calibration

CALM = ("happiness", "neutral")
CALM_PERCENTILE = 95


def showing(emotions: tuple[str, ...], faces: Faces) -> NDArray[np.bool_]:
    return np.isin(faces.labels, [EMOTIONS.index(name) for name in emotions])


def fit_frames(model: EmotionModel, validation: Faces, calm: list[CalmFace]) -> Verdict:
    emotions = predict(model, validation)
    portraits, _ = model(np.stack([face.aligned.crop for face in calm]))
    # Studio portraits alone would set the bar so low that calm people at a webcam cleared it.
    thresholds = fit_thresholds(portraits, emotions[showing(CALM, validation)])
    return Verdict(thresholds, fit_calibration(emotions, showing(DISTRESS, validation)))


def fit_calibration(emotions: Floats, distressed: NDArray[np.bool_]) -> Calibration:
    # A light penalty: it only keeps the curve finite on a small set that separates perfectly.
    curve = LogisticRegression(C=1e4, max_iter=1000).fit(
        stress_state(emotions)[:, None], distressed
    )
    weight, bias = (round(value.item(), 4) for value in (curve.coef_, curve.intercept_))
    if weight <= 0:
        raise DataError("This emotion model's stress score does not rise with distress.")
    return Calibration(bias=bias, weights={WEIGHTING: weight})


def fit_thresholds(*calm_sets: Floats) -> dict[str, float]:
    percentiles = [np.percentile(state_scores(each), CALM_PERCENTILE, 0) for each in calm_sets]
    return named(STATES, np.max(percentiles, axis=0))


def measure_frames(model: EmotionModel, verdict: Verdict, test: Faces) -> dict[str, JsonValue]:
    emotions, distressed = predict(model, test), showing(DISTRESS, test)
    flagged = state_scores(emotions) > [verdict.thresholds[name] for name in STATES]
    return {
        "ferplus_test_frames": measure_faces(verdict.of_faces(emotions), distressed),
        "ferplus_test_share_flagged": {
            "calm_faces": {**named(STATES, flagged[showing(CALM, test)].mean(axis=0))},
            "distressed_faces": {**named(STATES, flagged[distressed].mean(axis=0))},
        },
    }


def measure_faces(scores: Floats, distressed: NDArray[np.bool_]) -> JsonValue:
    labels = np.array([stress_with_label(score).label for score in scores.tolist()])
    figures = {
        "auc": roc_auc_score(distressed, scores),
        "brier": brier_score_loss(distressed, scores),
        "baseline_brier_base_rate": distressed.var(),
        "calibration_error_10_bins": calibration_error(scores, distressed),
    }
    return {
        **{name: round(float(value), 4) for name, value in figures.items()},
        "distressed_faces": counted(labels[distressed].tolist()),
        "other_faces": counted(labels[~distressed].tolist()),
    }


def counted(labels: Iterable[str]) -> JsonValue:
    return dict(sorted(Counter(labels).items()))
