"""Searching a whole picture for faces.

Finding which way is up for a face, in a picture that may be on its side or upside down.

The detector and the mesh both accept many upside-down faces as upright ones, and the emotion model
then reads them as distressed. Both are surer of the face when it is turned the right way.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from stresslens.faces.alignment import Square, aligned_square
from stresslens.faces.landmarks import Landmarks, acquire
from stresslens.media.picture import Picture, scaling
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.face_mesh import Landmarker
from stresslens_models.mtcnn import ONET_PX, Detection, Mtcnn

# The picture is shrunk until the smallest face sought has this size, which MTCNN still finds well.
FACE_PX = 24
# How many such faces fit across the picture's shorter side. Cost grows with the square of this.
QUICK, THOROUGH = 7, 24
# MTCNN finds upright faces best. These turns of the picture bring a tilted one upright.
TILTS_DEG = (20, -20)
# Keeps a panorama's cost near that of a wide video.
MAX_ASPECT = 2.5
# A dim picture is brightened until its highlights reach this level, or by at most this factor.
HIGHLIGHT = 200
MAX_GAIN = 6


def find_faces(
    model: Mtcnn,
    picture: Picture,
    faces_across: float,
    known: Sequence[Square] = (),
    turn_deg: float = 0,
) -> list[Square]:
    """For each face, largest first, the square in which to fit the mesh.

    The `known` faces are painted over, as confirming them again would be most of the work. The
    picture is turned anticlockwise by `turn_deg` for the search.
    """
    width, height = picture.size
    short_side = max(min(width, height), max(width, height) / MAX_ASPECT)
    shrink = max(short_side / faces_across / FACE_PX, 0.75)
    size = (max(round(width / shrink), 1), max(round(height / shrink), 1))
    overview = picture.rgb(scaling(shrink, shrink), size, oversample=2 if shrink > 2 else 1)
    overview = brightened(overview)
    for square in known:
        centre = (round(square.x / shrink), round(square.y / shrink))
        cv2.circle(overview, centre, round(square.side / shrink / 2), (128, 128, 128), cv2.FILLED)
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), turn_deg, 1)
    if turn_deg:
        turned_size = size[::-1] if round(turn_deg / 90) % 2 else size
        turn[:, 2] = turn[:, 2] + np.subtract(turned_size, size) / 2
        overview = np.asarray(cv2.warpAffine(overview, turn, turned_size), np.uint8)
    back = np.asarray(shrink * cv2.invertAffineTransform(turn), np.float32)
    squares = [_search_square(face, back, shrink) for face in model(overview, FACE_PX)]
    return sorted(squares, key=lambda square: -square.side)


def brightened(rgb: Pixels) -> Pixels:
    """MTCNN misses half of the faces in a picture at a fifth of its brightness."""
    highlight = float(np.percentile(rgb[::4, ::4], 98))
    gain = min(HIGHLIGHT / max(highlight, 1), MAX_GAIN)
    return np.asarray(cv2.convertScaleAbs(rgb, alpha=gain), np.uint8) if gain > 1 else rgb


def _search_square(face: Detection, back: Floats, scale: float) -> Square:
    """`back` (2, 3) maps what was searched to the picture, and enlarges it by `scale`."""
    corners = face.box.reshape(2, 2)
    x, y = (back[:, :2] @ corners.mean(axis=0) + back[:, 2]).tolist()
    across, down = (face.eyes[1] - face.eyes[0]).tolist()
    dx, dy = (back[:, :2] @ [abs(across), down]).tolist()
    # MTCNN's box takes in more forehead than the mesh does, so it needs less margin.
    side = 1.35 * scale * float((corners[1] - corners[0]).max())
    return Square(x, y, side, math.atan2(dy, dx))


# The two models' log-odds, added. Most upright faces reach this, and the other ways need no try.
# No wrongly turned face in the development clips or the London Set's photos did.
SURE = 22.5
MOST_SURE = 1 - 1e-7
SAME_WAY = math.cos(math.radians(10))


def fit_upright(
    detector: Mtcnn, mesh: Landmarker, picture: Picture, guess: Square
) -> Landmarks | None:
    """Fit the mesh in the best of four quarter turns, or return None if it finds a face in none."""
    best, best_score = None, -math.inf
    for turns in range(4):
        turned = replace(guess, angle_rad=guess.angle_rad + turns * math.pi / 2)
        landmarks = acquire(mesh, picture, turned)
        if landmarks.present and (score := _score(detector, picture, landmarks)) > best_score:
            best, best_score = landmarks, score
        if best_score >= SURE:
            break
    if best is None or math.cos(best.search_square.angle_rad - guess.angle_rad) > SAME_WAY:
        return best
    # The guess was for a face that lay another way, so the fit may still be askew.
    again = acquire(mesh, picture, best.search_square)
    return again if again.present else best


def _score(detector: Mtcnn, picture: Picture, landmarks: Landmarks) -> float:
    square = aligned_square(landmarks.mesh)
    # This much wider, the square frames the face as the detector's own boxes do.
    box = replace(square, side=1.15 * square.side).to_picture(ONET_PX)
    crop = brightened(picture.rgb(box, (ONET_PX, ONET_PX), oversample=2))
    return _log_odds(landmarks.presence) + _log_odds(detector.probability(crop))


def _log_odds(probability: float) -> float:
    probability = min(max(probability, 1 - MOST_SURE), MOST_SURE)
    return math.log(probability / (1 - probability))
