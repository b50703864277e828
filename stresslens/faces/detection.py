"""One face in one frame: where it is, how it looks, and whether it can be scored."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from stresslens.faces.alignment import RotatedSquare, aligned_square
from stresslens.faces.landmarks import Landmarks
from stresslens.media.recording import Frame
from stresslens.schema import DetectionProblem, QualityProblem
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.quality import QualityModel

# Nearly all FERPlus faces are larger than this, so the emotion model has not learned below it.
MIN_FACE_PX = 32
# A face's highlights (0 to 255) must reach this level. Dark skin in fair light is far above it.
MIN_HIGHLIGHT = 24
THUMBNAIL_PX = 24

# Each pair is where a frame starts to count for less, and where it is left out. They are set by
# eye: few FERPlus faces are turned further, so the emotion model was not trained on such poses.
YAW_DEG = (35, 55)
PITCH_DEG = (30, 50)
DEFECT_DISCOUNTED, DEFECT_REJECTED = 0.6, 0.95  # probability of being blurred or covered
HIGHLIGHT_RANGE = (2 * MIN_HIGHLIGHT, MIN_HIGHLIGHT / 2)


@dataclass(frozen=True, eq=False)
class Detection:
    frame: Frame
    landmarks: Landmarks
    square: RotatedSquare  # the aligned square
    # A tiny band-passed image, which is enough to notice a change but not to tell people apart.
    thumbnail: Floats
    problem: DetectionProblem | None

    @classmethod
    def of(cls, frame: Frame, landmarks: Landmarks) -> Self:
        square = aligned_square(landmarks.mesh)
        inner = replace(square, side=0.9 * square.side).to_picture(THUMBNAIL_PX)
        grey = frame.picture.grey(inner, (THUMBNAIL_PX, THUMBNAIL_PX), oversample=4)
        problem: DetectionProblem | None = None
        if square.side < MIN_FACE_PX:
            problem = "face_too_small"
        elif is_dark(grey):
            problem = "too_dark"
        return cls(frame, landmarks, square, standardised(band_pass(grey, 0.7, 3)).ravel(), problem)


def is_dark(grey: Pixels) -> bool:
    return bool(np.count_nonzero(grey >= MIN_HIGHLIGHT) < 0.02 * grey.size)


def band_pass(grey: Pixels, fine_px: float, coarse_px: float) -> Floats:
    """Keep the detail between two scales, which removes both the lighting and the noise."""
    shade = np.log(grey + np.float32(8))
    fine, coarse = (cv2.GaussianBlur(shade, (0, 0), sigma) for sigma in (fine_px, coarse_px))
    return np.asarray(fine - coarse, np.float32)


def standardised(values: NDArray[Any]) -> Floats:
    """Give the values zero mean and unit length, so that a dot product is a correlation."""
    centred = values - values.mean()
    return np.asarray(centred / (np.linalg.norm(centred) + 1e-6), np.float32)


def face_quality(
    model: QualityModel, face: Pixels, yaw_deg: float, pitch_deg: float
) -> float | QualityProblem:
    """Return the face's weight, up to 1. If that rounds to 0, return its worst problem instead."""
    covered, blurred = model(face)
    # Only the brightest part is measured, so that dark skin in fair light loses nothing.
    highlight = int(face[8:-8:2, 8:-8:2].max())
    weights: dict[QualityProblem, float] = {
        "face_turned": _ramp(abs(yaw_deg), *YAW_DEG) * _ramp(abs(pitch_deg), *PITCH_DEG),
        "too_blurred": _ramp(blurred, DEFECT_DISCOUNTED, DEFECT_REJECTED),
        "face_covered": _ramp(covered, DEFECT_DISCOUNTED, DEFECT_REJECTED),
        "too_dark": _ramp(highlight, *HIGHLIGHT_RANGE),
    }
    return round(math.prod(weights.values()), 2) or min(weights, key=lambda n: weights[n])


def _ramp(value: float, one_at: float, zero_at: float) -> float:
    return min(max((value - zero_at) / (one_at - zero_at), 0), 1)
