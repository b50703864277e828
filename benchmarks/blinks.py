"""When blinks can be counted: `python -m benchmarks.blinks CLIPS_FOLDER [CALM_FACES_FOLDER]`.

It tries lower frame rates on the clips, and draws lenses and things that are none on the photos.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.pulse import read
from stresslens.faces.alignment import points_68
from stresslens.faces.extractor import AlignedFace
from stresslens.media.picture import Picture
from stresslens.media.recording import Frame, Recording
from stresslens.models import Models, ModelSet
from stresslens.signals.blinks import count_blinks, eyes_hidden, openness
from stresslens_exporters.calm_faces import list_calm_photos
from stresslens_models.arrays import Floats, Pixels

# Model-labelled, from sheets of every frame's eyes: the frame of each blink, partial ones too.
BLINKS = {
    "webcam_a.mp4": (641, 776),
    "webcam_b.mp4": (57, 98, 426),
    "talking_a.mp4": (3, 50, 69, 92, 127, 162, 183, 212, 249),
}
RATES = (25, 20, 15, 12.5, 10, 7.5, 5)
Colour = tuple[int, int, int]
BLACK = (14, 14, 16)
# Changes a picture, given the centres (2, 2) of the eyes in it.
Disguise = Callable[[Pixels, Floats], Pixels]


def count(path: Path, fps: float, models: Models) -> int:
    seen = (
        scene.observation(0)
        for scene in map(models.face_extractor(), Recording(path, fps, 600).frames())
    )
    rows = [(e.t_s, openness(e.face.points)) for e in seen if isinstance(e.face, AlignedFace)]
    return count_blinks(*np.array(rows).T)


def eye_centres(image: Pixels, models: Models) -> Floats:
    face = models.face_extractor().tracker.update(Frame(0, Picture.of(image)))[0]
    return np.asarray(points_68(face.landmarks.mesh)[36:48].reshape(2, 6, 2).mean(axis=1))


def aligned(image: Pixels, models: Models) -> AlignedFace | None:
    seen = models.face_extractor()(Frame(0, Picture.of(image))).observation(0).face
    return seen if isinstance(seen, AlignedFace) else None


def _offsets(image: Pixels, centres: Floats) -> tuple[Floats, Floats]:
    """How far each pixel is right of and below the nearer eye, in distances between the eyes."""
    left, right = (complex(*each) for each in centres.tolist())
    rows, columns = np.indices(image.shape[:2], np.float32)
    places = np.asarray((columns + 1j * rows - left) / (right - left), np.complex64)
    return places.real - (places.real > 0.5), places.imag


def _painted(image: Pixels, colour: Colour, opacity: Floats) -> Pixels:
    return np.asarray(image + opacity[..., None] * (np.array(colour) - image), np.uint8)


def glasses(
    image: Pixels,
    centres: Floats,
    colour: Colour = BLACK,
    opacity: tuple[float, float] = (1, 1),
    size: float = 1,
    glare: float = 0,
) -> Pixels:
    """Lenses in black rims, with an opacity at their top and at their bottom."""
    across, down = _offsets(image, centres)
    radius = np.hypot(across / 0.42, (down - 0.05) / 0.33) / size
    image = _painted(image, colour, (radius < 1) * np.interp(down, (-0.28, 0.38), opacity))
    streak = (radius < 0.8) & (np.abs(across + down - 0.1) < 0.06)
    image = _painted(image, (220, 230, 240), streak * np.float32(glare))
    return _painted(image, BLACK, (np.abs(radius - 1) < 0.08).astype(np.float32))


def shaded(image: Pixels, centres: Floats, height: float, depth: float) -> Pixels:
    """Darkens the skin around the eyes, as make-up or deep sockets do."""
    across, down = _offsets(image, centres)
    blot = np.exp(-np.square(np.square(across / 0.32) + np.square((down + 0.04) / height)))
    return _painted(image, (0, 0, 0), depth * blot)


def dimmed(image: Pixels, _: Floats) -> Pixels:
    return np.asarray(cv2.convertScaleAbs(image, alpha=0.3), np.uint8)


DARK_LENSES: dict[str, Disguise] = {
    "black lenses": glasses,
    "small black lenses": partial(glasses, size=0.75),
    "brown lenses": partial(glasses, colour=(58, 34, 18), opacity=(0.92, 0.92)),
    "dark grey lenses": partial(glasses, colour=(50, 50, 54)),
    "gradient lenses": partial(glasses, colour=(24, 16, 14), opacity=(1, 0.65)),
    "lenses with a reflection": partial(glasses, glare=0.7),
}
VISIBLE_EYES: dict[str, Disguise] = {
    "as it is": lambda image, _: image,
    "clear glasses": partial(glasses, opacity=(0, 0), size=0.85),
    "heavy make-up": partial(shaded, height=0.15, depth=0.7),
    "deep-set eyes": partial(shaded, height=0.25, depth=0.4),
    "dim light": dimmed,
}


def print_blinks(folder: Path, models: Models) -> None:
    print(f"| clip | frame by frame | {' | '.join(f'{fps} fps' for fps in RATES)} |")
    print("|---" * (2 + len(RATES)) + "|")
    for name, frames in BLINKS.items():
        counts = (str(count(folder / name, fps, models)) for fps in RATES)
        print(f"| {name} | {len(frames)} | {' | '.join(counts)} |", flush=True)


def print_lenses(folder: Path, models: Models) -> None:
    disguises = DARK_LENSES | VISIBLE_EYES
    hidden: dict[str, dict[str, Counter[bool]]] = {name: defaultdict(Counter) for name in disguises}
    photos = list_calm_photos(folder)
    for photo in photos:
        ((_, image),) = read(photo.path, 1)
        centres = eye_centres(image, models)
        for name, disguise in disguises.items():
            if face := aligned(disguise(image, centres), models):
                hidden[name][photo.ethnicity][eyes_hidden(face)] += 1
    groups = sorted({photo.ethnicity for photo in photos})
    print(f"\n| hidden, of usable faces | {' | '.join(groups)} |")
    print("|---" * (1 + len(groups)) + "|")
    for name, counts in hidden.items():
        cells = (f"{counts[group][True]} of {counts[group].total()}" for group in groups)
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("calm_faces", type=Path, nargs="?")
    arguments, models = parser.parse_args(), Models(ModelSet.find())
    print_blinks(arguments.clips, models)
    if arguments.calm_faces:
        print_lenses(arguments.calm_faces, models)


if __name__ == "__main__":
    main()
