"""Aligns and crops a face for each model, and estimates its pose. Training shares this code."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from stresslens.media.picture import Picture
from stresslens_models import appearance
from stresslens_models.arrays import Floats, Pixels

OUTER_EYE_CORNERS = (36, 45)  # indices into the 68 landmarks
# These are the aligned square's side, in RMS radii of the mesh, and how far its centre lies above
# the mesh's centroid, in sides. Both follow the median framing of FERPlus, drawn in a little so
# that training crops seldom run off their picture.
SIDE_IN_RADII = 3.0
LIFT_IN_SIDES = 0.06
# For dlib's 68 points, these are the medians that give the mesh's square on the same faces.
DLIB_SIDE_IN_RADII = 2.88
DLIB_LIFT_IN_SIDES = 0.105
# FERPlus has no finer detail than this across a face, so served faces get none either.
DETAIL_PX = 48
MAX_OVERSAMPLE = 6
# A wider crop than this tells people apart no better, and takes in the room that they share.
HEAD_IN_SIDES = 1.3
# These are the mesh points that lie at each of iBUG's 68 landmarks.
MESH_68 = (
    *(127, 93, 132, 58, 172, 136, 149, 176, 152, 400, 378, 365, 397, 288, 361, 323, 356),  # jaw
    *(70, 63, 105, 66, 107, 336, 296, 334, 293, 300),  # brows
    *(168, 197, 5, 4, 75, 97, 2, 326, 305),  # nose
    *(33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380),  # eyes
    *(61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181),  # lips, outside
    *(78, 82, 13, 312, 308, 317, 14, 87),  # lips, inside
)
_MESH_68 = np.array(MESH_68)

Pose = tuple[float, float, float]  # degrees of yaw (to the picture's right), pitch (up) and roll

# The temples, nose and eye corners do not move with expressions. These are their places in the mesh
# on the London Set's frontal photos, in sides of the aligned square: right, down and away.
RIGID_POINTS = {
    0: (-0.444, -0.096, 0.396),
    16: (0.444, -0.096, 0.396),
    27: (0, -0.183, -0.062),
    30: (0, 0.045, -0.219),
    33: (0, 0.137, -0.111),
    36: (-0.287, -0.145, 0.078),
    39: (-0.112, -0.138, 0.044),
    45: (0.287, -0.145, 0.078),
    42: (0.112, -0.138, 0.044),
}
_RIGID_INDICES = np.array(list(RIGID_POINTS))
_RIGID_SHAPE = np.array(list(RIGID_POINTS.values()))
_RIGID_INVERSE = np.linalg.pinv(_RIGID_SHAPE - _RIGID_SHAPE.mean(axis=0))


@dataclass(frozen=True)
class RotatedSquare:
    """A square in a picture, centred on (x, y) and rotated by `angle_rad`."""

    x: float
    y: float
    side: float
    angle_rad: float = 0.0

    def to_picture(self, size_px: int) -> Floats:
        """Return the affine map (3, 3) from a crop of `size_px` to the picture."""
        cos = math.cos(self.angle_rad) * self.side / size_px
        sin = math.sin(self.angle_rad) * self.side / size_px
        half = size_px / 2
        left, top = self.x - half * (cos - sin), self.y - half * (sin + cos)
        return np.array([[cos, -sin, left], [sin, cos, top], [0, 0, 1]], np.float32)

    @property
    def centre(self) -> complex:
        return complex(self.x, self.y)

    @property
    def up_rad(self) -> float:
        """The square's angle, rounded to the nearest right angle."""
        return round(2 * self.angle_rad / math.pi) * math.pi / 2

    def relative_distance(self, other: "RotatedSquare") -> float:
        """Return the distance between the two centres, in widths of the larger square."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side)


def points_68(mesh: Floats) -> Floats:
    return mesh[:, :2] if _is_dlib(mesh) else mesh[_MESH_68, :2]


def roll_rad(mesh: Floats) -> float:
    left, right = (each if _is_dlib(mesh) else MESH_68[each] for each in OUTER_EYE_CORNERS)
    dx, dy = mesh[right, :2] - mesh[left, :2]
    return math.atan2(dy, dx)


def aligned_square(mesh: Floats) -> RotatedSquare:
    """Return the square that the emotion model looks at, given mesh points (468, 3).

    All points are averaged, so no one landmark's jitter moves the square. The radius is measured
    in three dimensions, so a turning head keeps its scale.
    """
    centre = mesh.mean(axis=0)
    dlib = _is_dlib(mesh)
    radii = DLIB_SIDE_IN_RADII if dlib else SIDE_IN_RADII
    side = radii * math.sqrt(np.square(mesh - centre).sum() / len(mesh))
    angle = roll_rad(mesh)
    lift = (DLIB_LIFT_IN_SIDES if dlib else LIFT_IN_SIDES) * side
    x, y = float(centre[0]), float(centre[1])
    return RotatedSquare(x + lift * math.sin(angle), y - lift * math.cos(angle), side, angle)


def aligned_face(picture: Picture, square: RotatedSquare, size_px: int) -> Pixels:
    """Crop the emotion model's input, which is grey and (size_px, size_px)."""
    if square.side <= 1.25 * DETAIL_PX:
        return picture.grey(square.to_picture(size_px), (size_px, size_px))
    oversample = min(math.ceil(square.side / DETAIL_PX), MAX_OVERSAMPLE)
    small = picture.grey(square.to_picture(DETAIL_PX), (DETAIL_PX, DETAIL_PX), oversample)
    return enlarged(small, size_px)


def enlarged(crop: Pixels, size_px: int) -> Pixels:
    return np.asarray(cv2.resize(crop, (size_px, size_px)), np.uint8)


def aligned_colour(picture: Picture, square: RotatedSquare) -> Pixels:
    """Crop FUSE's input, which is RGB and (DETAIL_PX, DETAIL_PX, 3)."""
    # Bilinear sampling sees every pixel down to half size.
    oversample = math.ceil(min(square.side / DETAIL_PX, MAX_OVERSAMPLE) / 2)
    return picture.rgb(square.to_picture(DETAIL_PX), (DETAIL_PX, DETAIL_PX), oversample)


def aligned_head(picture: Picture, square: RotatedSquare, margin: float = 1) -> Pixels:
    """Crop the appearance model's input: the face with its hairline and ears, in RGB.

    A `margin` above 1 takes in that much more around it, at the same scale.
    """
    size_px = round(margin * appearance.SIZE_PX)
    head = replace(square, side=margin * HEAD_IN_SIDES * square.side)
    oversample = min(math.ceil(head.side / size_px), MAX_OVERSAMPLE)
    return picture.rgb(head.to_picture(size_px), (size_px, size_px), oversample)


def aligned_points(mesh: Floats, square: RotatedSquare) -> Floats:
    """Return the landmarks (68, 2), measured from the square's centre and in its widths."""
    offsets = points_68(mesh) - np.array([square.x, square.y], np.float32)
    return np.asarray(offsets @ square.to_picture(1)[:2, :2] / square.side**2, np.float32)


def pose_of(points: Floats, roll_rad: float) -> Pose:
    """Estimate the pose whose parallel projection best fits the 68 aligned `points`."""
    (across, _), (_, down), (depth_across, depth_down) = (
        _RIGID_INVERSE @ points[_RIGID_INDICES]
    ).tolist()
    angles = math.atan2(-depth_across, across), math.atan2(depth_down, down), roll_rad
    yaw, pitch, roll = (round(math.degrees(each), 1) for each in angles)
    return yaw, pitch, roll


def _is_dlib(mesh: Floats) -> bool:
    return len(mesh) == len(MESH_68)
