"""Noticing that a followed face may have been replaced by another, without describing it.

After a cut, a quick pan or a crossing, the mesh is content with whoever is there.
"""

import cv2
import numpy as np

from models_onnx.appearance import SIZE_PX
from workers.ingest.alignment import aligned_head
from workers.ingest.sighting import Sighting

# A change is one minus the correlation of a face's patterns in two frames. It is sudden if it is
# this many times the usual one, within these bounds. Two London Set people differ by 0.068 or more.
SUDDEN = 4
MIN_CHANGE, MAX_CHANGE = 0.065, 0.35
# What optical flow leaves unexplained, as a share of the head's contrast. Between two London Set
# people it is 0.07 or more, and after most blinks and nods in the development clips it is less.
UNEXPLAINED = 0.068
PIXEL_GRID = np.mgrid[:SIZE_PX, :SIZE_PX][::-1].transpose(1, 2, 0).astype(np.float32)


class CutDetector:
    """For one followed face."""

    def __init__(self) -> None:
        self._usual_change = 0.0

    def __call__(self, before: Sighting, after: Sighting) -> bool:
        """Whether the face has suddenly changed all over, in a way that no movement explains."""
        change, usual = 1 - float(before.pattern @ after.pattern), self._usual_change
        self._usual_change = 0.7 * usual + 0.3 * change
        sudden = change > min(max(SUDDEN * usual, MIN_CHANGE), MAX_CHANGE)
        return sudden and _unexplained(before, after) > UNEXPLAINED


def _unexplained(*faces: Sighting) -> float:
    before, after = (aligned_head(face.frame.picture, face.square) for face in faces)
    greys = [cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (before, after)]
    method = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    method.setFinestScale(0)
    moved_to = PIXEL_GRID + method.calc(greys[0], greys[1], np.zeros(PIXEL_GRID.shape, np.float32))
    x, y = cv2.split(moved_to)
    moved_back = cv2.remap(after, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    left = np.abs(np.log(moved_back + 16.0) - np.log(before + 16.0)).mean(axis=2)
    return float(np.median(left) / (np.log(greys[0] + 16.0).std() + 1e-6))
