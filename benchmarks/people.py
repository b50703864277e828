"""Measures how often one person is split or two are merged: `python -m benchmarks.people DATA`.

DATA holds the photos in `calm_faces` and `landmarks`, and the videos in `clips` and `expressive`.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from benchmarks.pulse import read
from benchmarks.timing import head, row
from stresslens.faces.appearance import FaceView
from stresslens.faces.identities import SAME_PERSON
from stresslens.media.picture import Picture
from stresslens.media.recording import Frame, Recording
from stresslens.models import Models
from stresslens_exporters.calm_faces import list_calm_photos
from stresslens_models.arrays import Pixels
from stresslens_service.settings import Settings

FPS = 10
SHOT_FRAMES = 2 * FPS
CROSSING_FRAMES = 5 * FPS
TILE = (180, 240)
ONE_PERSON = (
    *("clips/crying_then_smiling.mp4", "clips/webcam_a.mp4", "clips/webcam_b.mp4"),
    *("clips/talking_a.mp4", "clips/talking_b.mp4"),
    *(f"expressive/face_{number}.mp4" for number in (3, 9, 13)),
)
Shot = list[Pixels]


def ids_of(shots: Sequence[Shot], gap_frames: int, models: Models) -> list[int | None]:
    """Return the id that is seen most in each shot, with empty pictures between the shots."""
    extract, found, index = models.face_extractor(), [], 0
    for shot in shots:
        seen: Counter[int] = Counter()
        for image in [*shot, *[np.full_like(shot[0], 128)] * gap_frames]:
            seen.update(list(extract(Frame(index / FPS, Picture.of(image))).people))
            index += 1
        found.append(seen.most_common(1)[0][0] if seen else None)
    return found


def relit(shot: Shot, rng: np.random.Generator) -> Shot:
    """Light the shot from one side with a lamp of another strength and colour, and compress it."""
    side = 1 + rng.uniform(-0.5, 0.5) * np.linspace(-1, 1, shot[0].shape[1])[:, None]
    gains = np.float32(rng.uniform(0.45, 1.3) * np.exp(rng.normal(0, 0.1, 3)) * side)
    lit = (np.asarray((image * gains).clip(0, 255), np.uint8) for image in shot)
    files = (cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 60])[1] for image in lit)
    return [np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR), np.uint8) for file in files]


def swaying(photo: Pixels, rng: np.random.Generator) -> Shot:
    shot, size = [], photo.shape[1::-1]
    for angle, x, y in rng.normal(0, 0.4, (SHOT_FRAMES, 3)).cumsum(axis=0):
        move = cv2.getRotationMatrix2D((size[0] / 2 + 9 * x, size[1] + 9 * y), angle, 1)
        moved = cv2.warpAffine(photo, move, size, borderMode=cv2.BORDER_REPLICATE)
        shot.append(np.asarray(moved, np.uint8))
    return shot


def return_trials(clip: Path, trials: int, rng: np.random.Generator) -> Iterator[list[Shot]]:
    """Yield pairs of shots from the clip that do not overlap. The second is in other light."""
    images = [image for _, image in read(clip, FPS)]
    while trials:
        first, second = rng.integers(len(images) - SHOT_FRAMES, size=2)
        if abs(first - second) >= SHOT_FRAMES:
            trials -= 1
            yield [images[first:][:SHOT_FRAMES], relit(images[second:][:SHOT_FRAMES], rng)]


def portrait_tiles(clip: Path, models: Models) -> Shot:
    """Return the clip's frames, cut to a tile around where its face first is."""
    images = [image for _, image in read(clip, FPS)]
    x, y, width, height = models.face_extractor()(Frame(0, Picture.of(images[0]))).people[0].box
    size, centre = (round(1.8 * width), round(2.4 * width)), (x + width / 2, y + height / 2)
    tiles = (cv2.resize(cv2.getRectSubPix(image, size, centre), TILE) for image in images)
    return [np.asarray(tile, np.uint8) for tile in tiles]


def crossing(behind: Shot, in_front: Shot) -> Shot:
    """Film two tiles as they swap sides. The first is hidden for about a second."""
    images, (width, height) = [], TILE
    places = np.linspace(0, 3 * width, len(behind), dtype=int)
    for x, back, front in zip(places, behind, in_front, strict=True):
        images.append(np.full((height, 4 * width, 3), 128, np.uint8))
        images[-1][:, x : x + width] = back
        images[-1][:, 3 * width - x : 4 * width - x] = front
    return images


def held_out_people(folder: Path) -> list[list[Pixels]]:
    """Return the photos of each person whom the appearance model was not trained on."""
    people: dict[str, list[Pixels]] = {}
    for each in list_calm_photos(folder):
        ((_, photo),) = read(each.path, FPS)
        people.setdefault(each.person, []).append(photo)
    return [people[name] for name in sorted(people)][1::2]


def pairs_taken_for_one(photo: Path, models: Models) -> list[bool]:
    """For each pair of people in a photo, return whether one would be mistaken for the other."""
    (frame,) = Recording(photo, fps=1, max_duration_s=1).frames()
    faces = models.face_extractor().tracker.update(frame).values()
    views = [FaceView(face, models.appearance, models.quality) for face in faces]
    return [a.similarity(b) >= SAME_PERSON for a, b in combinations(views, 2)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    models, rng = Settings.load().setup().load(), np.random.default_rng(arguments.seed)
    head("one person returns in other light", "trials", "split in two", "not found")
    for name in ONE_PERSON:
        trials = return_trials(arguments.data / name, arguments.trials, rng)
        pairs = [ids_of(shots, FPS, models) for shots in trials]
        split = sum(None not in ids and ids[0] != ids[1] for ids in pairs)
        row(name, len(pairs), split, sum(None in ids for ids in pairs))
    head("two people cross", "trials", "with a third id", "with one id")
    tiles = [
        portrait_tiles(arguments.data / name, models) for name in ONE_PERSON if "_b" not in name
    ]
    counts = []
    for _ in range(arguments.trials):
        pair = [tiles[index] for index in rng.choice(len(tiles), 2, replace=False)]
        parts = (each[rng.integers(len(each) - CROSSING_FRAMES) :] for each in pair)
        images = crossing(*(each[:CROSSING_FRAMES] for each in parts))
        extract = models.face_extractor()
        frames = (Frame(index / FPS, Picture.of(image)) for index, image in enumerate(images))
        counts.append(len({person for frame in frames for person in extract(frame).people}))
    row("the same clips", len(counts), sum(n > 2 for n in counts), sum(n < 2 for n in counts))
    people = held_out_people(arguments.data / "calm_faces")
    head("six people take two turns each", "people", "merged with another", "split in two")
    for name, gap_frames in (("cut to cut", 0), ("a second apart", FPS)):
        merged = split = 0
        for _ in range(arguments.trials):
            six = [people[index] for index in rng.choice(len(people), 6, replace=False)]
            shots = [swaying(photos[shot], rng) for shot in (0, -1) for photos in six]
            ids = ids_of(shots, gap_frames, models)
            merged += 6 - len(set(ids[:6]) - {None})
            split += sum(first != second for first, second in zip(ids[:6], ids[6:], strict=True))
        row(name, 6 * arguments.trials, merged, split)
    head("people who were photographed together", "pairs", "taken for one")
    photos = sorted((arguments.data / "landmarks").glob("*.jpg"))
    alike = [each for photo in photos for each in pairs_taken_for_one(photo, models)]
    row("dlib's example photos", len(alike), sum(alike))


if __name__ == "__main__":
    main()
