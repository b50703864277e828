"""Finding which way is up for a face, in a picture that may be on its side or upside down.

The detector and the mesh both accept many upside-down faces as upright ones, and the emotion model
then reads them as distressed. Both are surer of the face when it is turned the right way.
"""

import math
from dataclasses import replace

from models_onnx.face_mesh import Landmarker
from models_onnx.mtcnn import ONET_PX, Mtcnn
from workers.ingest.alignment import Square, aligned_square
from workers.ingest.finder import brightened
from workers.ingest.landmarks import Landmarks, acquire
from workers.ingest.picture import Picture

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
