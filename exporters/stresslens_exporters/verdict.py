"""Fitting the verdict: a frame's score, the states' thresholds, and the methods' weights."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

from stresslens.labels import stress_with_label
from stresslens.methods.emotion_weighting import STATES, state_scores
from stresslens.schema import named
from stresslens.scoring.verdict import METHODS, WEIGHTING, WEIGHTING_ALONE, Verdict, stress_state
from stresslens_exporters.calm_faces import CalmFace
from stresslens_exporters.emotion.ferplus import Faces, calibration_error, predict
from stresslens_exporters.own.entries import DISTRESS, DataError
from stresslens_exporters.video.evaluate import MethodOutputs
from stresslens_models.arrays import Floats
from stresslens_models.emotion import EMOTIONS, EmotionModel
from stresslens_models.manifest import Calibration

CALM = ("happiness", "neutral")
CALM_PERCENTILE = 95
# A further method must cut the squared error on validation by this share to get a weight.
MIN_GAIN = 0.02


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


def fit_combination(
    verdict: Verdict, validation: MethodOutputs, allowed: Sequence[str], c: float = 100
) -> Verdict:
    """Fit the fewest of the `allowed` methods that do nearly as well as any choice of them.

    `c` is the inverse of the penalty on their weights.
    """
    fits = [fit for fit in _fits(verdict, validation, allowed, c).values() if fit]
    least = min((squared_error(fit, validation) for fit in fits), default=0)
    return next(
        (fit for fit in fits if squared_error(fit, validation) * (1 - MIN_GAIN) <= least), verdict
    )


def compare_combinations(
    verdict: Verdict, validation: MethodOutputs, test: MethodOutputs, c: float = 100
) -> JsonValue:
    """Return the root mean squared error in the share of distress, for each choice of methods."""
    choices = {
        "headline": verdict,
        f"{WEIGHTING}_not_refitted": replace(verdict, combination=WEIGHTING_ALONE),
        **_fits(verdict, validation, METHODS, c),
    }
    results: dict[str, JsonValue] = {}
    for split, outputs in (("validation", validation), ("test", test)):
        errors = {name: squared_error(fit, outputs) for name, fit in choices.items() if fit}
        errors["baseline_mean_share"] = np.square(outputs.share - validation.share.mean()).mean()
        results[split] = {name: round(float(error) ** 0.5, 4) for name, error in errors.items()}
    return results


def _fits(
    verdict: Verdict, outputs: MethodOutputs, allowed: Sequence[str], c: float
) -> dict[str, Verdict | None]:
    """Fit each choice of methods, smallest first. A fit with a negative weight gives None.

    The combined score must rise with every method that it includes.
    """
    fits: dict[str, Verdict | None] = {}
    for names in (each for size in (1, 2, 3) for each in combinations(allowed, size)):
        scores = outputs.scores[:, [METHODS.index(name) for name in names]]
        # A recording counts as distressed for its share, and as calm for the rest.
        line = LogisticRegression(C=c).fit(
            np.vstack([scores, scores]),
            np.repeat([1, 0], len(scores)),
            np.concatenate([outputs.share, 1 - outputs.share]).clip(0),
        )
        weights = dict(zip(names, line.coef_[0].astype(float).round(4).tolist(), strict=True))
        curve = Calibration(bias=round(line.intercept_.item(), 4), weights=weights)
        rises = min(weights.values()) > 0
        fits["+".join(names)] = replace(verdict, combination=curve) if rises else None
    return fits


def squared_error(verdict: Verdict, outputs: MethodOutputs) -> float:
    return float(np.square(verdict.of_windows(outputs.scores) - outputs.share).mean())
