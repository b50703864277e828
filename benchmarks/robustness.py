"""Emotion accuracy through the whole pipeline: `python -m benchmarks.robustness FERPLUS_FOLDER`."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from stresslens.faces.extractor import AlignedFace
from stresslens.media.picture import Picture
from stresslens.media.recording import Frame
from stresslens.models import Models, ModelSet
from stresslens_exporters.emotion.ferplus import USUAL_FACE, FerPlus
from stresslens_models.arrays import Pixels

FACE_PX = 128


def staged(still: Pixels, face_px: int = FACE_PX, tilt_deg: float = 0) -> Pixels:
    """Enlarge the still until its face is about `face_px` wide, in a picture twice as wide."""
    move = cv2.getRotationMatrix2D((23.5, 23.5), tilt_deg, face_px / USUAL_FACE.side)
    move[:, 2] += face_px - 24
    size = 2 * face_px, 2 * face_px
    placed = cv2.warpAffine(still, move, size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    return np.asarray(placed, np.uint8)


def compressed(image: Pixels) -> Pixels:
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 30])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), np.uint8)


CONDITIONS: dict[str, Callable[[Pixels], Pixels]] = {
    "clean": staged,
    "half brightness": lambda still: np.asarray(staged(still) // 2, np.uint8),
    "JPEG quality 30": lambda still: compressed(staged(still)),
    "a 64 px face": lambda still: staged(still, face_px=64),
    "a 15° tilt": lambda still: staged(still, tilt_deg=15),
}


def predicted_emotion(image: Pixels, models: Models) -> int:
    """Return the index of the likeliest emotion, or -1 if no face is scored."""
    frame = Frame(0, Picture.of(image))
    seen = models.face_extractor()(frame).observation(0).face
    return int(models.emotion(seen.crop[None])[0].argmax()) if isinstance(seen, AlignedFace) else -1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ferplus", type=Path)
    parser.add_argument("--split", default="test", choices=("valid", "test"))
    arguments = parser.parse_args()
    found = ModelSet.find()
    models = Models(found)
    with tempfile.TemporaryDirectory() as cache:
        ferplus = FerPlus(arguments.ferplus, Path(cache), found.folders["face_mesh"])
        faces = ferplus.split(arguments.split).with_majority()
    print("| condition | right, % | no face scored, % |\n|---|---|---|")
    for name, change in CONDITIONS.items():
        predictions = np.array([predicted_emotion(change(still), models) for still in faces.images])
        right, missed = 100 * np.mean(predictions == faces.labels), 100 * np.mean(predictions < 0)
        print(f"| {name} | {right:.1f} | {missed:.1f} |", flush=True)


if __name__ == "__main__":
    main()
