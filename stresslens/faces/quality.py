"""How much a face can be trusted, from 1 down to 0, and what is most wrong with it."""

import math

from stresslens.faces.detection import MIN_HIGHLIGHT
from stresslens.schema import QualityProblem
from stresslens_models.arrays import Pixels
from stresslens_models.quality import QualityModel

# Each pair is where a frame starts to count for less, and where it is left out. They are set by
# eye: few FERPlus faces are turned further, so the emotion model has not learned there.
YAW_DEG = (35, 55)
PITCH_DEG = (30, 50)
DOUBT_FROM, DOUBT_TO = 0.6, 0.95
HIGHLIGHT = (2 * MIN_HIGHLIGHT, MIN_HIGHLIGHT / 2)


def quality(
    model: QualityModel, face: Pixels, yaw_deg: float, pitch_deg: float
) -> float | QualityProblem:
    covered, blurred = model(face)
    # The brightest parts, so that dark skin in fair light loses nothing.
    highlight = int(face[8:-8:2, 8:-8:2].max())
    shares: dict[QualityProblem, float] = {
        "face_turned": _left(abs(yaw_deg), *YAW_DEG) * _left(abs(pitch_deg), *PITCH_DEG),
        "too_blurred": _left(blurred, DOUBT_FROM, DOUBT_TO),
        "face_covered": _left(covered, DOUBT_FROM, DOUBT_TO),
        "too_dark": _left(highlight, *HIGHLIGHT),
    }
    return round(math.prod(shares.values()), 2) or min(shares, key=lambda n: shares[n])


def _left(value: float, whole: float, none: float) -> float:
    return min(max((value - none) / (whole - none), 0), 1)
