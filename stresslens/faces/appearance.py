"""Remembers how each person looks, so that they are recognised when they return.

Views of a face and their descriptors stay in memory until the recording ends, and are never stored
or returned. `CutDetector` notices, without a descriptor, that a tracked face may have been
replaced: after a cut, a quick pan or a crossing, the mesh simply fits whoever is there.
"""

import math

import cv2
import numpy as np

from stresslens.faces.alignment import (
    RotatedSquare,
    aligned_colour,
    aligned_head,
    aligned_points,
    pose_of,
)
from stresslens.faces.detection import Detection, face_quality, standardised
from stresslens_models.appearance import SIZE_PX, AppearanceModel
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.quality import QualityModel

# Any two faces are less alike when their poses or light differ, or when one is not clear. These
# allowances are added to the similarity, so that one threshold serves every case. They were set on
# pairs of faces from the development clips, the London Set and dlib's example photos.
POSE_ALLOWANCE, FULL_POSE_CHANGE_DEG = 0.28, 25
LIGHT_ALLOWANCE, FULL_LIGHT_CHANGE = 0.08, 0.2
UNCLEAR_ALLOWANCE = 0.1
# The allowances are given only as far as the hair, clothes and background agree: not at all at the
# first of these correlations, and in full at the second.
SURROUNDINGS_AGREE = (0.2, 0.9)
SURROUNDINGS_PX = 8
# A face is cut off when this share of its landmarks is outside the picture.
CUT_OFF_SHARE = 0.05
MAX_VIEWS = 10
# A face whose thumbnail correlates this well with a view's adds nothing to the gallery.
REDUNDANT = 0.85

# Change is one minus the correlation of a face's thumbnails in two frames. It is sudden above this
# many times the usual change, within these bounds. Two London Set people differ by 0.068 or more.
SUDDEN_FACTOR = 4
MIN_CHANGE, MAX_CHANGE = 0.065, 0.35
# After optical flow, a cut leaves more than this share of the head's contrast unexplained. Two
# London Set people leave 0.07 or more; most blinks and nods in the development clips leave less.
MIN_CUT_RESIDUAL = 0.068
PIXEL_GRID = np.mgrid[:SIZE_PX, :SIZE_PX][::-1].transpose(1, 2, 0).astype(np.float32)


class FaceView:
    """One face in one frame. Its descriptor is computed only when it is first compared."""

    def __init__(self, face: Detection, model: AppearanceModel, quality_model: QualityModel):
        picture, square = face.frame.picture, face.square
        self._model = model
        self._head: Pixels | None = aligned_head(picture, square)
        self._descriptor: Floats = np.empty(0, np.float32)
        self._surroundings = _surroundings(face)
        points = aligned_points(face.landmarks.mesh, square)
        self._pose = pose_of(points, square.angle_rad - square.up_rad)
        found = face_quality(quality_model, aligned_colour(picture, square), *self._pose[:2])
        self.quality_problem = found if isinstance(found, str) else None
        self.clear = found == 1 and face.landmarks.share_outside(picture.size) < CUT_OFF_SHARE
        self.thumbnail = face.thumbnail

    @property
    def has_descriptor(self) -> bool:
        return self._head is None

    @property
    def descriptor(self) -> Floats:
        if self._head is not None:
            self._descriptor, self._head = self._model(self._head), None
        return self._descriptor

    def similarity(self, other: "FaceView") -> float:
        """Return about 0.3 for two people in one place, and about 0.75 for one person."""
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


class Gallery:
    """A few views of one person, as unlike each other as possible."""

    def __init__(self, first: FaceView) -> None:
        self._views = [first]

    @property
    def full(self) -> bool:
        return len(self._views) == MAX_VIEWS

    def best_correlation(self, face: Detection) -> float:
        return max(float(face.thumbnail @ view.thumbnail) for view in self._views)

    def add(self, view: FaceView) -> None:
        """Add the view. If that makes one too many, drop the most redundant of the older ones."""
        self._views.append(view)
        if len(self._views) > MAX_VIEWS:
            thumbnails = np.stack([each.thumbnail for each in self._views])
            del self._views[int(np.triu(thumbnails @ thumbnails.T, 1).max(axis=1)[:-1].argmax())]

    def similarity(self, view: FaceView, enough: float = math.inf) -> float:
        """Return the best similarity, trying cheap and likely views first until one is `enough`."""
        best = -math.inf
        for each in sorted(
            self._views, key=lambda v: (not v.has_descriptor, -v.thumbnail @ view.thumbnail)
        ):
            if best < enough or each.has_descriptor:
                best = max(best, view.similarity(each))
        return best


class CutDetector:
    """Watches one tracked face for a cut to somebody else."""

    def __init__(self) -> None:
        self._usual_change = 0.0

    def __call__(self, before: Detection, after: Detection) -> bool:
        """Whether the face has suddenly changed all over, in a way that no movement explains."""
        change, usual = 1 - float(before.thumbnail @ after.thumbnail), self._usual_change
        self._usual_change = 0.7 * usual + 0.3 * change
        sudden = change > min(max(SUDDEN_FACTOR * usual, MIN_CHANGE), MAX_CHANGE)
        return sudden and _flow_residual(before, after) > MIN_CUT_RESIDUAL


def _surroundings(face: Detection) -> Floats:
    """Return the logarithms of a few colours of the head, the shoulders and the background."""
    x, y, side, up_rad = face.square.x, face.square.y, face.square.side, face.square.up_rad
    drop = 0.3 * side
    around = RotatedSquare(
        x - drop * math.sin(up_rad), y + drop * math.cos(up_rad), 2.6 * side, up_rad
    )
    size = SURROUNDINGS_PX, SURROUNDINGS_PX
    colours = face.frame.picture.rgb(around.to_picture(SURROUNDINGS_PX), size, oversample=6)
    return np.asarray(np.log(colours.ravel() + np.float32(16)), np.float32)


def _flow_residual(*faces: Detection) -> float:
    before, after = (aligned_head(face.frame.picture, face.square) for face in faces)
    greys = [cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (before, after)]
    method = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    method.setFinestScale(0)
    moved_to = PIXEL_GRID + method.calc(greys[0], greys[1], np.zeros(PIXEL_GRID.shape, np.float32))
    x, y = cv2.split(moved_to)
    moved_back = cv2.remap(after, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    residual = np.abs(np.log(moved_back + 16.0) - np.log(before + 16.0)).mean(axis=2)
    return float(np.median(residual) / (np.log(greys[0] + 16.0).std() + 1e-6))
