"""Rates how far a face can be trusted."""

import math

from stresslens.faces.detection import MIN_HIGHLIGHT
from stresslens.schema import QualityProblem
from stresslens_models.arrays import Pixels
from stresslens_models.quality import QualityModel

# Each pair is where a frame starts to count for less, and where it is left out. They are set by
# eye: few FERPlus faces are turned further, so the emotion model was not trained on such poses.
YAW_DEG = (35, 55)
PITCH_DEG = (30, 50)
DOUBT_FROM, DOUBT_TO = 0.6, 0.95
HIGHLIGHT = (2 * MIN_HIGHLIGHT, MIN_HIGHLIGHT / 2)


def quality(
    model: QualityModel, face: Pixels, yaw_deg: float, pitch_deg: float
) -> float | QualityProblem:
    """Return the face's weight, up to 1. If that rounds to 0, return its worst problem instead."""
    covered, blurred = model(face)
    # Only the brightest part is measured, so that dark skin in fair light loses nothing.
    highlight = int(face[8:-8:2, 8:-8:2].max())
    weights: dict[QualityProblem, float] = {
        "face_turned": _ramp(abs(yaw_deg), *YAW_DEG) * _ramp(abs(pitch_deg), *PITCH_DEG),
        "too_blurred": _ramp(blurred, DOUBT_FROM, DOUBT_TO),
        "face_covered": _ramp(covered, DOUBT_FROM, DOUBT_TO),
        "too_dark": _ramp(highlight, *HIGHLIGHT),
    }
    return round(math.prod(weights.values()), 2) or min(weights, key=lambda n: weights[n])


def _ramp(value: float, one_at: float, zero_at: float) -> float:
    return min(max((value - zero_at) / (one_at - zero_at), 0), 1)
