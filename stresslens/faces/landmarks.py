"""Fits the face mesh to a face whose place is roughly known."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stresslens.faces.alignment import RotatedSquare, roll_rad
from stresslens.media.picture import Picture, Size
from stresslens_models.arrays import Floats
from stresslens_models.landmarks import SIZE_PX, Landmarker

# These are MediaPipe's own margin around the face, and its own presence threshold.
MARGIN = 1.5
MIN_PRESENCE = 0.5


@dataclass(frozen=True)
class Landmarks:
    mesh: Floats  # (468, 3), or from dlib (68, 3): x, y and depth, in picture pixels
    presence: float

    @property
    def present(self) -> bool:
        return self.presence >= MIN_PRESENCE

    @property
    def bounds(self) -> Floats:
        """The left, top, right and bottom edges of the mesh."""
        x, y = self.mesh[:, 0], self.mesh[:, 1]
        return np.array([x.min(), y.min(), x.max(), y.max()])

    def share_outside(self, size: Size) -> float:
        x, y = self.mesh[:, 0], self.mesh[:, 1]
        return float(np.mean((x < 0) | (y < 0) | (x > size[0]) | (y > size[1])))

    @cached_property
    def search_square(self) -> RotatedSquare:
        """The square in which to look for this face in the next frame."""
        angle = roll_rad(self.mesh)
        cos, sin = math.cos(angle), math.sin(angle)
        turn = np.array([[cos, sin], [-sin, cos]], np.float32)
        upright = turn @ self.mesh[:, :2].T
        low, high = upright.min(axis=1), upright.max(axis=1)
        x, y = turn.T @ (low + high) / 2
        return RotatedSquare(float(x), float(y), MARGIN * float((high - low).max()), angle)


def fit_landmarks(model: Landmarker, picture: Picture, square: RotatedSquare) -> Landmarks:
    to_picture = square.to_picture(SIZE_PX)
    points, presence = model(picture.rgb(to_picture, (SIZE_PX, SIZE_PX)))
    mesh = np.empty_like(points)
    mesh[:, :2] = points[:, :2] @ to_picture[:2, :2].T + to_picture[:2, 2]
    mesh[:, 2] = points[:, 2] * (square.side / SIZE_PX)
    return Landmarks(mesh, presence)


def fit_new_face(model: Landmarker, picture: Picture, guess: RotatedSquare) -> Landmarks:
    """Fit a face that was not being tracked. The first fit only centres the second."""
    return fit_landmarks(model, picture, fit_landmarks(model, picture, guess).search_square)
