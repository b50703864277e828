"""Searches a whole picture for faces, and finds which way up each one is.

The detector and the mesh both accept many upside-down faces as upright ones, and the emotion model
then reads them as distressed. Both are more confident when the face is the right way up.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from stresslens.faces.alignment import RotatedSquare, aligned_square
from stresslens.faces.landmarks import Landmarks, fit_new_face
from stresslens.media.picture import Picture, scaling
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.landmarks import Landmarker
from stresslens_models.mtcnn import ONET_PX, FaceBox, Mtcnn

# The picture is shrunk until the smallest face sought has this size, which MTCNN still finds well.
FACE_PX = 24
# A search's scale is how many such faces fit across the shorter side. Its cost is quadratic in it.
COARSE_SCALE, FINE_SCALE = 7, 24
# MTCNN finds upright faces best. These rotations of the picture bring a tilted one upright.
TILTS_DEG = (20, -20)
# This keeps a panorama's cost near that of a wide video.
MAX_ASPECT = 2.5
# A dim picture is brightened until its highlights reach this level, or by at most this factor.
HIGHLIGHT = 200
MAX_GAIN = 6

# Confidence is the sum of the two models' log-odds. Most upright faces reach this, so no other
# rotation is tried. No wrongly rotated face in the development clips or the London Set did.
CONFIDENT = 22.5
MAX_PROBABILITY = 1 - 1e-7
SAME_ANGLE_COS = math.cos(math.radians(10))


def find_faces(
    model: Mtcnn,
    picture: Picture,
    faces_across: float,
    known: Sequence[RotatedSquare] = (),
    rotation_deg: float = 0,
) -> list[RotatedSquare]:
    """Return the square in which to fit the mesh for each face, largest first.

    The `known` faces are painted over, as confirming them again would be most of the work. The
    picture is rotated anticlockwise by `rotation_deg` for the search.
    """
    width, height = picture.size
    short_side = max(min(width, height), max(width, height) / MAX_ASPECT)
    shrink = max(short_side / faces_across / FACE_PX, 0.75)
    size = (max(round(width / shrink), 1), max(round(height / shrink), 1))
    overview = picture.rgb(scaling(shrink, shrink), size, oversample=2 if shrink > 2 else 1)
    overview = _brightened(overview)
    for square in known:
        centre = (round(square.x / shrink), round(square.y / shrink))
        cv2.circle(overview, centre, round(square.side / shrink / 2), (128, 128, 128), cv2.FILLED)
    rotation = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rotation_deg, 1)
    if rotation_deg:
        rotated_size = size[::-1] if round(rotation_deg / 90) % 2 else size
        rotation[:, 2] = rotation[:, 2] + np.subtract(rotated_size, size) / 2
        overview = np.asarray(cv2.warpAffine(overview, rotation, rotated_size), np.uint8)
    to_picture = np.asarray(shrink * cv2.invertAffineTransform(rotation), np.float32)
    squares = [_search_square(face, to_picture, shrink) for face in model(overview, FACE_PX)]
    return sorted(squares, key=lambda square: -square.side)


def fit_upright(
    detector: Mtcnn, mesh: Landmarker, picture: Picture, guess: RotatedSquare
) -> Landmarks | None:
    """Fit the mesh in the best of four quarter turns, or return None if it finds a face in none."""
    best, best_score = None, -math.inf
    for quarters in range(4):
        rotated = replace(guess, angle_rad=guess.angle_rad + quarters * math.pi / 2)
        landmarks = fit_new_face(mesh, picture, rotated)
        if landmarks.present and (score := _confidence(detector, picture, landmarks)) > best_score:
            best, best_score = landmarks, score
        if best_score >= CONFIDENT:
            break
    if best is None or math.cos(best.search_square.angle_rad - guess.angle_rad) > SAME_ANGLE_COS:
        return best
    # The guess was made for a face at another angle, so the fit may still be askew.
    again = fit_new_face(mesh, picture, best.search_square)
    return again if again.present else best


def _brightened(rgb: Pixels) -> Pixels:
    """Brighten a dim picture. MTCNN misses half of the faces at a fifth of the usual brightness."""
    highlight = float(np.percentile(rgb[::4, ::4], 98))
    gain = min(HIGHLIGHT / max(highlight, 1), MAX_GAIN)
    return np.asarray(cv2.convertScaleAbs(rgb, alpha=gain), np.uint8) if gain > 1 else rgb


def _search_square(face: FaceBox, to_picture: Floats, scale: float) -> RotatedSquare:
    """`to_picture` (2, 3) maps the searched image to the picture, which is `scale` times larger."""
    corners = face.box.reshape(2, 2)
    x, y = (to_picture[:, :2] @ corners.mean(axis=0) + to_picture[:, 2]).tolist()
    across, down = (face.eyes[1] - face.eyes[0]).tolist()
    dx, dy = (to_picture[:, :2] @ [abs(across), down]).tolist()
    # MTCNN's box takes in more forehead than the mesh does, so it needs less margin.
    side = 1.35 * scale * float((corners[1] - corners[0]).max())
    return RotatedSquare(x, y, side, math.atan2(dy, dx))


def _confidence(detector: Mtcnn, picture: Picture, landmarks: Landmarks) -> float:
    square = aligned_square(landmarks.mesh)
    # When it is this much wider, the square frames the face as the detector's own boxes do.
    box = replace(square, side=1.15 * square.side).to_picture(ONET_PX)
    crop = _brightened(picture.rgb(box, (ONET_PX, ONET_PX), oversample=2))
    return _log_odds(landmarks.presence) + _log_odds(detector.probability(crop))


def _log_odds(probability: float) -> float:
    probability = min(max(probability, 1 - MAX_PROBABILITY), MAX_PROBABILITY)
    return math.log(probability / (1 - probability))
