"""Measures landmark error on dlib's example photos: `python -m benchmarks.landmarks FOLDER`.

With dlib's predictor file as a second argument, it measures dlib's landmarks too.
"""

import sys
import time
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from stresslens.faces.alignment import points_68
from stresslens.faces.detector import FINE_SCALE, find_faces
from stresslens.faces.landmarks import fit_landmarks, fit_new_face
from stresslens.media.recording import Recording
from stresslens_models.arrays import Floats
from stresslens_models.folder import ModelFolder
from stresslens_models.landmarks import DlibLandmarker, FaceMesh
from stresslens_models.mtcnn import Mtcnn


@dataclass(frozen=True)
class Result:
    """An error is a mean distance, as a share of the distance between the outer eye corners."""

    faces: int
    found: int
    error: float
    baseline_error: float  # the mean shape, laid into each face's given box
    fit_ms: float  # the median for one face in one frame


def _error(points: Floats, truth: Floats) -> float:
    return float(
        np.linalg.norm(points - truth, axis=1).mean() / np.linalg.norm(truth[36] - truth[45])
    )


def measure(folder: Path, predictor: Path | None = None) -> Result:
    detector = Mtcnn(ModelFolder.find("mtcnn"))
    mesh = (
        DlibLandmarker(predictor, detector)
        if predictor
        else FaceMesh(ModelFolder.find("face_mesh"))
    )
    errors, truths, boxes, times_s = [], [], [], []
    for listing in sorted(folder.glob("*_with_face_landmarks.xml")):
        for image in ElementTree.parse(listing).iter("image"):
            (frame,) = Recording(folder / image.attrib["file"], fps=1, max_duration_s=1).frames()
            squares = find_faces(detector, frame.picture, FINE_SCALE)
            fits = [fit_new_face(mesh, frame.picture, square) for square in squares]
            for landmarks in fits:
                start_s = time.perf_counter()
                fit_landmarks(mesh, frame.picture, landmarks.search_square)
                times_s.append(time.perf_counter() - start_s)
            for box in image.iter("box"):
                truth = np.array([[p.attrib["x"], p.attrib["y"]] for p in box], np.float32) + 0.5
                each = (_error(points_68(one.mesh), truth) for one in fits if one.present)
                errors.append(min(each, default=np.inf))
                truths.append(truth)
                boxes.append(
                    [[box.attrib[k] for k in ks] for ks in (("left", "top"), ("width", "height"))]
                )
    corner, size = np.split(np.array(boxes, np.float32), 2, axis=1)
    guesses = corner + size * ((np.array(truths) - corner) / size).mean(axis=0)
    # With a larger error than this, the nearest fit belongs to another face.
    found = [error for error in errors if error < 0.5]
    baseline = np.mean([_error(guess, truth) for guess, truth in zip(guesses, truths, strict=True)])
    fit_ms = 1000 * float(np.median(times_s))
    return Result(len(errors), len(found), float(np.mean(found)), float(baseline), fit_ms)


if __name__ == "__main__":
    print("mesh:", measure(Path(sys.argv[1])))
    if sys.argv[2:]:
        print("dlib:", measure(Path(sys.argv[1]), Path(sys.argv[2])))
