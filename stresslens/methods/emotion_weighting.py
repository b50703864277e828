"""Emotion weighting: each of five states is a fixed weighted sum of eight emotions.

The weights are those of "A Multimodal Transformer-Based Framework for Emotion Analysis in
Multilingual Video Content".
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from stresslens.estimator import Doubles, Estimator, FaceFrame, Series
from stresslens.schema import EmotionWeighting, Methods, State, named
from stresslens_models.arrays import Floats
from stresslens_models.emotion import EMOTIONS

STATES = ("stress", "fatigue", "anxiety", "cognitive_load", "boredom")
_TABLE = {
    "anger": (0.60, 0.05, 0.30, 0.45, 0.10),
    "contempt": (0.10, 0.05, 0.10, 0.05, 0.05),
    "disgust": (0.30, 0.05, 0.10, 0.20, 0.15),
    "fear": (0.50, 0.05, 0.70, 0.10, 0.05),
    "happiness": (0.05, 0.05, 0.00, 0.00, 0.00),
    "neutral": (0.05, 0.40, 0.10, 0.55, 0.65),
    "sadness": (0.40, 0.80, 0.20, 0.15, 0.30),
    "surprise": (0.10, 0.05, 0.10, 0.35, 0.20),
}
_WEIGHTS = np.array([_TABLE[emotion] for emotion in EMOTIONS], np.float32)


class EmotionSums(NamedTuple):
    face_s: float
    stress_s: float
    emotions_s: Doubles


class EmotionWeightingEstimator(Estimator[tuple[float, Floats], EmotionSums]):
    def read(self, frames: Sequence[FaceFrame]) -> list[tuple[float, Floats]]:
        return [(frame.stress, frame.emotions) for frame in frames]

    def frame_fields(self, value: tuple[float, Floats]) -> dict[str, Any]:
        result = describe(value[1], self.models.verdict.thresholds)
        return {"emotions": result.emotions, "states": result.states}

    def measure(self, series: Series[tuple[float, Floats]]) -> EmotionSums:
        stress, emotions = map(series.mean, zip(*series.values, strict=True))
        return EmotionSums(series.face_s, series.face_s * float(stress), series.face_s * emotions)

    def report(self, sums: EmotionSums) -> Methods:
        emotions = (sums.emotions_s / sums.face_s).astype(np.float32)
        return Methods(emotion_weighting=describe(emotions, self.models.verdict.thresholds))


def state_scores(emotions: Floats) -> Floats:
    """Turn probabilities (..., 8) into the states' scores (..., 5)."""
    return emotions @ _WEIGHTS


def describe(emotions: Floats, thresholds: Mapping[str, float]) -> EmotionWeighting:
    """Return the method's result for a frame's probabilities (8,), or for their mean."""
    states = named(STATES, state_scores(emotions).tolist())
    return EmotionWeighting(
        named(EMOTIONS, emotions.tolist()),
        {name: State(score, score > thresholds[name]) for name, score in states.items()},
    )
