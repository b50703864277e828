"""Emotion weighting: each of five states is a fixed weighted sum of eight emotions.

The weights are those of "A Multimodal Transformer-Based Framework for Emotion Analysis in
Multilingual Video Content".
"""

from collections.abc import Mapping

import numpy as np

from stresslens.schema import DIGITS, EmotionWeighting, State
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


def state_scores(emotions: Floats) -> Floats:
    """From probabilities (..., 8) to scores (..., 5)."""
    return emotions @ _WEIGHTS


def describe(emotions: Floats, thresholds: Mapping[str, float]) -> EmotionWeighting:
    """The method's result for one vector of probabilities (8,): a frame's, or a mean of frames'."""
    states = named(STATES, state_scores(emotions))
    return EmotionWeighting(
        named(EMOTIONS, emotions),
        {name: State(score, score > thresholds[name]) for name, score in states.items()},
    )


def named(names: tuple[str, ...], values: Floats) -> dict[str, float]:
    return {name: round(value, DIGITS) for name, value in zip(names, values.tolist(), strict=True)}
