"""How often one person is split, or two are merged: `python -m benchmarks.people DATA`.

DATA holds the photos in `calm_faces` and `landmarks`, and the videos in `clips` and `expressive`.
"""

import argparse
import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from benchmarks.pulse import read
from benchmarks.timing import head, row
from stresslens.faces.appearance import View
from stresslens.faces.identities import SAME_PERSON
from stresslens.media.picture import Picture
from stresslens.media.recording import Frame, Recording
from stresslens.models import Models
from stresslens_models.arrays import Pixels
from stresslens_service.settings import Settings

FPS = 10
TURN_FRAMES = 2 * FPS
CROSSING_FRAMES = 5 * FPS
TILE = (180, 240)
ONE_PERSON = (
    *("clips/crying_then_smiling.mp4", "clips/webcam_a.mp4", "clips/webcam_b.mp4"),
    *("clips/talking_a.mp4", "clips/talking_b.mp4"),
    *(f"expressive/face_{number}.mp4" for number in (3, 9, 13)),
)
Turn = list[Pixels]


def ids_of(turns: Sequence[Turn], gap_frames: int, models: Models) -> list[int | None]:
    """The id that is seen most in each turn, with an empty picture between the turns."""
    observe, found, index = models.face_extractor(), [], 0
    for turn in turns:
        seen: Counter[int] = Counter()
        for image in [*turn, *[np.full_like(turn[0], 128)] * gap_frames]:
            seen.update(list(observe(Frame(index / FPS, Picture.of(image))).people))
            index += 1
        found.append(seen.most_common(1)[0][0] if seen else None)
    return found


def relit(turn: Turn, rng: np.random.Generator) -> Turn:
    """Under a lamp of another strength and colour, from one side, and then compressed."""
    side = 1 + rng.uniform(-0.5, 0.5) * np.linspace(-1, 1, turn[0].shape[1])[:, None]
    gains = np.float32(rng.uniform(0.45, 1.3) * np.exp(rng.normal(0, 0.1, 3)) * side)
    lit = (np.asarray((image * gains).clip(0, 255), np.uint8) for image in turn)
    files = (cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 60])[1] for image in lit)
    return [np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR), np.uint8) for file in files]


def swaying(photo: Pixels, rng: np.random.Generator) -> Turn:
    turn, size = [], photo.shape[1::-1]
    for angle, x, y in rng.normal(0, 0.4, (TURN_FRAMES, 3)).cumsum(axis=0):
        move = cv2.getRotationMatrix2D((size[0] / 2 + 9 * x, size[1] + 9 * y), angle, 1)
        moved = cv2.warpAffine(photo, move, size, borderMode=cv2.BORDER_REPLICATE)
        turn.append(np.asarray(moved, np.uint8))
    return turn


def returns(clip: Path, trials: int, rng: np.random.Generator) -> Iterator[list[Turn]]:
    """Two stretches from anywhere in the clip that do not overlap. The second is in other light."""
    images = [image for _, image in read(clip, FPS)]
    while trials:
        first, second = rng.integers(len(images) - TURN_FRAMES, size=2)
        if abs(first - second) >= TURN_FRAMES:
            trials -= 1
            yield [images[first:][:TURN_FRAMES], relit(images[second:][:TURN_FRAMES], rng)]


def portraits(clip: Path, models: Models) -> Turn:
    """The clip's frames, cut to a tile around where its face first is."""
    images = [image for _, image in read(clip, FPS)]
    x, y, width, height = models.face_extractor()(Frame(0, Picture.of(images[0]))).people[0].box
    size, centre = (round(1.8 * width), round(2.4 * width)), (x + width / 2, y + height / 2)
    tiles = (cv2.resize(cv2.getRectSubPix(image, size, centre), TILE) for image in images)
    return [np.asarray(tile, np.uint8) for tile in tiles]


def crossing(behind: Turn, in_front: Turn) -> Turn:
    """Two tiles that swap sides. The first is hidden for about a second."""
    images, (width, height) = [], TILE
    places = np.linspace(0, 3 * width, len(behind), dtype=int)
    for x, back, front in zip(places, behind, in_front, strict=True):
        images.append(np.full((height, 4 * width, 3), 128, np.uint8))
        images[-1][:, x : x + width] = back
        images[-1][:, 3 * width - x : 4 * width - x] = front
    return images


def held_out_people(folder: Path) -> list[list[Pixels]]:
    """The photos of each person whom the appearance model was not fitted on."""
    people: dict[str, list[Pixels]] = {}
    with (folder / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
        for each in csv.DictReader(file):
            ((_, photo),) = read(folder / each["file"], FPS)
            people.setdefault(each["person"], []).append(photo)
    return [people[name] for name in sorted(people)][1::2]


def pairs_taken_for_one(photo: Path, models: Models) -> list[bool]:
    """For each pair of people in a photo, whether one would pass for the other's return."""
    (frame,) = Recording(photo, fps=1, max_duration_s=1).frames()
    faces = models.face_extractor().tracker.follow(frame).values()
    views = [View(face, models.appearance, models.quality) for face in faces]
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
        trials = returns(arguments.data / name, arguments.trials, rng)
        pairs = [ids_of(turns, FPS, models) for turns in trials]
        split = sum(None not in ids and ids[0] != ids[1] for ids in pairs)
        row(name, len(pairs), split, sum(None in ids for ids in pairs))
    head("two people cross", "trials", "with a third id", "with one id")
    tiles = [portraits(arguments.data / name, models) for name in ONE_PERSON if "_b" not in name]
    counts = []
    for _ in range(arguments.trials):
        pair = [tiles[index] for index in rng.choice(len(tiles), 2, replace=False)]
        parts = (each[rng.integers(len(each) - CROSSING_FRAMES) :] for each in pair)
        images, observe = (
            crossing(*(each[:CROSSING_FRAMES] for each in parts)),
            models.face_extractor(),
        )
        frames = (Frame(index / FPS, Picture.of(image)) for index, image in enumerate(images))
        counts.append(len({person for frame in frames for person in observe(frame).people}))
    row("the same clips", len(counts), sum(n > 2 for n in counts), sum(n < 2 for n in counts))
    people = held_out_people(arguments.data / "calm_faces")
    head("six people take two turns each", "people", "merged with another", "split in two")
    for name, gap_frames in (("cut to cut", 0), ("a second apart", FPS)):
        merged = split = 0
        for _ in range(arguments.trials):
            six = [people[index] for index in rng.choice(len(people), 6, replace=False)]
            turns = [swaying(photos[turn], rng) for turn in (0, -1) for photos in six]
            ids = ids_of(turns, gap_frames, models)
            merged += 6 - len(set(ids[:6]) - {None})
            split += sum(first != second for first, second in zip(ids[:6], ids[6:], strict=True))
        row(name, 6 * arguments.trials, merged, split)
    head("people who were photographed together", "pairs", "taken for one")
    photos = sorted((arguments.data / "landmarks").glob("*.jpg"))
    alike = [each for photo in photos for each in pairs_taken_for_one(photo, models)]
    row("dlib's example photos", len(alike), sum(alike))


if __name__ == "__main__":
    main()
