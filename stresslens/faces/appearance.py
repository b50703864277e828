"""How each person has looked in this recording, to know them again when they return.

Views and their descriptors live in memory until the recording ends. They are never stored or
returned.

Noticing that a followed face may have been replaced by another, without describing it.

After a cut, a quick pan or a crossing, the mesh is content with whoever is there.
"""

import math

import cv2
import numpy as np

from stresslens.faces.alignment import Square, aligned_colour, aligned_head, aligned_points, pose_of
from stresslens.faces.detection import Detection, standardised
from stresslens.faces.quality import quality
from stresslens_models.appearance import SIZE_PX, AppearanceModel
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.quality import QualityModel

# Any two faces are less alike when their poses or light differ, or when one is not clear. These
# allowances give that back, so that one bound serves every case. They were set on pairs of faces
# from the development clips, the London Set and dlib's example photos.
POSE_ALLOWANCE, FULL_POSE_CHANGE_DEG = 0.28, 25
LIGHT_ALLOWANCE, FULL_LIGHT_CHANGE = 0.08, 0.2
UNCLEAR_ALLOWANCE = 0.1
# The allowances are given only as far as the hair, clothes and background agree: not at all at the
# first of these correlations, and in full at the second.
SURROUNDINGS_AGREE = (0.2, 0.9)
SURROUNDINGS_PX = 8
# A face is cut off when this share of its landmarks is outside the picture.
CUT_OFF = 0.05
MAX_VIEWS = 10
# A face whose pattern correlates this well with a view's adds nothing to the gallery.
REPEATED = 0.85


class View:
    """One face in one frame. It is described only when it is first compared."""

    def __init__(
        self, face: Detection, model: AppearanceModel, quality_model: QualityModel
    ) -> None:
        picture, square = face.frame.picture, face.square
        self._model = model
        self._head: Pixels | None = aligned_head(picture, square)
        self._descriptor: Floats = np.empty(0, np.float32)
        self._surroundings = _surroundings(face)
        points = aligned_points(face.landmarks.mesh, square)
        self._pose = pose_of(points, square.angle_rad - square.up_rad)
        found = quality(quality_model, aligned_colour(picture, square), *self._pose[:2])
        self.flaw = found if isinstance(found, str) else None
        self.clear = found == 1 and face.landmarks.share_outside(picture.size) < CUT_OFF
        self.pattern = face.pattern

    @property
    def described(self) -> bool:
        return self._head is None

    @property
    def descriptor(self) -> Floats:
        if self._head is not None:
            self._descriptor, self._head = self._model(self._head), None
        return self._descriptor

    def similarity(self, other: "View") -> float:
        """About 0.3 for two people in one place, and 0.75 for one person."""
        pose_change = math.dist(self._pose, other._pose)
        light_change = float(np.median(np.abs(self._surroundings - other._surroundings)))
        correlation = float(standardised(self._surroundings) @ standardised(other._surroundings))
        allowance = (
            POSE_ALLOWANCE * min(pose_change / FULL_POSE_CHANGE_DEG, 1)
            + LIGHT_ALLOWANCE * min(light_change / FULL_LIGHT_CHANGE, 1)
            + UNCLEAR_ALLOWANCE * (not (self.clear and other.clear))
        )
        share = np.interp(correlation, SURROUNDINGS_AGREE, (0, 1))
        return float(self.descriptor @ other.descriptor + share * allowance)


def _surroundings(face: Detection) -> Floats:
    """The logarithms of a few colours of the head, the shoulders and what is behind them."""
    x, y, side, up_rad = face.square.x, face.square.y, face.square.side, face.square.up_rad
    drop = 0.3 * side
    around = Square(x - drop * math.sin(up_rad), y + drop * math.cos(up_rad), 2.6 * side, up_rad)
    size = SURROUNDINGS_PX, SURROUNDINGS_PX
    colours = face.frame.picture.rgb(around.to_picture(SURROUNDINGS_PX), size, oversample=6)
    return np.asarray(np.log(colours.ravel() + np.float32(16)), np.float32)


class Gallery:
    """A few views of one person, as unlike each other as possible."""

    def __init__(self, first: View) -> None:
        self._views = [first]

    @property
    def full(self) -> bool:
        return len(self._views) == MAX_VIEWS

    def best_correlation(self, face: Detection) -> float:
        return max(float(face.pattern @ view.pattern) for view in self._views)

    def add(self, view: View) -> None:
        """If that makes one view too many, the most redundant of the older ones goes."""
        self._views.append(view)
        if len(self._views) > MAX_VIEWS:
            patterns = np.stack([each.pattern for each in self._views])
            del self._views[int(np.triu(patterns @ patterns.T, 1).max(axis=1)[:-1].argmax())]

    def similarity(self, view: View, enough: float = math.inf) -> float:
        """Compare the cheapest and likeliest views first, and stop at one that is `enough`."""
        best = -math.inf
        for each in sorted(self._views, key=lambda v: (not v.described, -v.pattern @ view.pattern)):
            if best < enough or each.described:
                best = max(best, view.similarity(each))
        return best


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

    def __call__(self, before: Detection, after: Detection) -> bool:
        """Whether the face has suddenly changed all over, in a way that no movement explains."""
        change, usual = 1 - float(before.pattern @ after.pattern), self._usual_change
        self._usual_change = 0.7 * usual + 0.3 * change
        sudden = change > min(max(SUDDEN * usual, MIN_CHANGE), MAX_CHANGE)
        return sudden and _unexplained(before, after) > UNEXPLAINED


def _unexplained(*faces: Detection) -> float:
    before, after = (aligned_head(face.frame.picture, face.square) for face in faces)
    greys = [cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (before, after)]
    method = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    method.setFinestScale(0)
    moved_to = PIXEL_GRID + method.calc(greys[0], greys[1], np.zeros(PIXEL_GRID.shape, np.float32))
    x, y = cv2.split(moved_to)
    moved_back = cv2.remap(after, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    left = np.abs(np.log(moved_back + 16.0) - np.log(before + 16.0)).mean(axis=2)
    return float(np.median(left) / (np.log(greys[0] + 16.0).std() + 1e-6))
