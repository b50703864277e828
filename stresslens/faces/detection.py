"""One face in one frame: where it is, how it looks, and whether it can be scored."""

from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from stresslens.faces.alignment import Square, aligned_square
from stresslens.faces.landmarks import Landmarks
from stresslens.media.recording import Frame
from stresslens.schema import DetectionProblem
from stresslens_models.arrays import Floats, Pixels

# Nearly all FERPlus faces are larger than this, so the emotion model has not learned below it.
MIN_FACE_PX = 32
# A face's highlights (0 to 255) must reach this level. Dark skin in fair light is far above it.
MIN_HIGHLIGHT = 24
THUMBNAIL_PX = 24


@dataclass(frozen=True, eq=False)
class Detection:
    frame: Frame
    landmarks: Landmarks
    square: Square  # the aligned square
    # A tiny band-passed image, which is enough to notice a change but not to tell people apart.
    thumbnail: Floats
    fault: DetectionProblem | None

    @classmethod
    def of(cls, frame: Frame, landmarks: Landmarks) -> Self:
        square = aligned_square(landmarks.mesh)
        inner = replace(square, side=0.9 * square.side).to_picture(THUMBNAIL_PX)
        grey = frame.picture.grey(inner, (THUMBNAIL_PX, THUMBNAIL_PX), oversample=4)
        fault: DetectionProblem | None = None
        if square.side < MIN_FACE_PX:
            fault = "face_too_small"
        elif is_dark(grey):
            fault = "too_dark"
        return cls(frame, landmarks, square, standardised(band_pass(grey, 0.7, 3)).ravel(), fault)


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
