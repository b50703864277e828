"""The `verdict` model, which calibrates each frame's score and weighs the video methods."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from stresslens.methods.emotion_weighting import STATES, state_scores
from stresslens.methods.stg_tcn import STRESS_OF_LABELS
from stresslens_models.arrays import Floats
from stresslens_models.folder import ModelError, ModelFolder
from stresslens_models.manifest import Calibration, Reach

METHODS = WEIGHTING, FUSE, STG_TCN = ("emotion_weighting", "fuse", "stg_tcn")
WEIGHTING_ALONE = Calibration(bias=0, weights={WEIGHTING: 1})
# No method is believed past this, so that none can outvote the others by being very sure.
MAX_PROBABILITY = 0.999


def stress_state(emotions: Floats) -> Floats:
    return state_scores(emotions)[..., STATES.index("stress")]


def log_odds(probabilities: ArrayLike) -> Floats:
    clipped = np.clip(probabilities, 1 - MAX_PROBABILITY, MAX_PROBABILITY)
    return np.asarray(np.log(clipped / (1 - clipped)), np.float32)


def method_scores(frames_mean: ArrayLike, fuse: ArrayLike, stg_tcn: Floats) -> Floats:
    """Return the log-odds of stress by each of METHODS (..., 3), from their raw outputs."""
    return log_odds(np.stack([frames_mean, fuse, stg_tcn @ STRESS_OF_LABELS], axis=-1))


@dataclass(frozen=True)
class Verdict:
    thresholds: Mapping[str, float]
    calibration: Calibration
    combination: Calibration = WEIGHTING_ALONE
    fitted_on: tuple[str, ...] = ()
    reach: Reach = "high"

    @classmethod
    def of(cls, folder: ModelFolder) -> Self:
        manifest = folder.manifest
        calibration, combination = manifest.calibration, manifest.combination or WEIGHTING_ALONE
        if set(manifest.thresholds) != set(STATES):
            raise ModelError(f"{folder.path} must hold thresholds for {', '.join(STATES)}.")
        if not calibration or not _rises(calibration, (WEIGHTING,)):
            raise ModelError(f"{folder.path} must hold a calibration that rises with {WEIGHTING}.")
        if not _rises(combination, METHODS):
            raise ModelError(f"The combination in {folder.path} must rise with its methods.")
        fitted_on, reach = tuple(manifest.fitted_on.values()), manifest.effective_reach
        return cls(manifest.thresholds, calibration, combination, fitted_on, reach)

    @cached_property
    def fingerprint(self) -> str:
        """A profile's `scale`. It changes whenever the same face could get another score."""
        curves = [each.model_dump() for each in (self.calibration, self.combination)]
        # An uncapped verdict adds nothing, so that the profiles which users hold stay comparable.
        cap = [] if self.reach == "high" else [self.reach]
        described = json.dumps([curves, sorted(self.fitted_on), *cap], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()[:12]

    @property
    def weights(self) -> Floats:
        return np.array([self.combination.weights.get(name, 0) for name in METHODS], np.float32)

    @property
    def card_fields(self) -> dict[str, Any]:
        return {n: getattr(self, n) for n in ("thresholds", "calibration", "combination", "reach")}

    def of_faces(self, emotions: Floats) -> Floats:
        """Return the chance that people call a face distressed, from its emotions (..., 8)."""
        weight = self.calibration.weights[WEIGHTING]
        return _sigmoid(self.calibration.bias + weight * stress_state(emotions))

    def of_windows(self, scores: Floats) -> Floats:
        """Return the share of a window's time that shows distress, from its methods' log-odds."""
        return _sigmoid(self.combination.bias + scores @ self.weights)


def _rises(curve: Calibration, methods: tuple[str, ...]) -> bool:
    weights = curve.weights
    return set(weights) <= set(methods) and sum(weights.values()) > 0 and min(weights.values()) >= 0


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)
