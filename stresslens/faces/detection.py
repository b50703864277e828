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
# Of 255. It is held against the brightest parts, so that dark skin in fair light is far above it.
MIN_HIGHLIGHT = 24
THUMBNAIL_PX = 24


@dataclass(frozen=True, eq=False)
class Detection:
    frame: Frame
    landmarks: Landmarks
    square: Square  # aligned
    # The `shading` of a thumbnail. It is enough to notice a change, but not to tell people apart.
    pattern: Floats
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
        return cls(frame, landmarks, square, shading(grey).ravel(), fault)


def is_dark(grey: Pixels) -> bool:
    return bool(np.count_nonzero(grey >= MIN_HIGHLIGHT) < 0.02 * grey.size)


def shading(grey: Pixels) -> Floats:
    """A face's light and shade without its lighting, `standardised`."""
    shade = np.log(grey + np.float32(8))
    return standardised(cv2.GaussianBlur(shade, (0, 0), 0.7) - cv2.GaussianBlur(shade, (0, 0), 3))


def standardised(values: NDArray[Any]) -> Floats:
    """Give the values zero mean and unit length, so that a dot product is a correlation."""
    centred = values - values.mean()
    return np.asarray(centred / (np.linalg.norm(centred) + 1e-6), np.float32)
