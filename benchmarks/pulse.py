"""A pulse planted in real clips, and things that are none: `python -m benchmarks.pulse CLIP...`."""

import argparse
import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import av
import cv2
import numpy as np

from stresslens.media.picture import Picture, scaling
from stresslens.media.recording import Frame, Recording, VideoInfo
from stresslens.models import Models, ModelSet
from stresslens.options import AnalysisOptions, SelfReport
from stresslens.pipeline import ExtractedFaces, Task, analyse, score
from stresslens.schema import Signals
from stresslens_models.arrays import Pixels

# How blood changes red, green and blue (de Haan and van Leest 2014), at 0.5% in green.
BLOOD = 0.005 * np.array([0.33, 0.77, 0.53]) / 0.77
LAMPS = {"white": (0.03, 0.03, 0.03), "warm": (0.03, 0.02, 0.008), "cool": (0.01, 0.02, 0.03)}
RATES_BPM = (50, 72, 95, 120, 150)
LOOPS_S = (0.5, 0.8, 1.2, 2.2, 3.5, 5, 8)
MOTIONS = ("bobbing", "rocking", "leaning")
KEY_FRAME_GAPS = (10, 12, 25, 30)
# The made-up recordings have 25 frames a second, at which a codec's cadence folds onto 150 bpm.
FPS, LENGTH_S = 25, 14
Timed = tuple[float, Pixels]


def read(path: Path, fps: float) -> list[Timed]:
    """At most 640 px across."""
    timed = []
    for frame in Recording(path, fps, 600).frames():
        shrink = max(max(frame.picture.size) / 640, 1)
        width, height = (round(side / shrink) for side in frame.picture.size)
        image = frame.picture.rgb(scaling(shrink, shrink), (width, height), math.ceil(shrink))
        timed.append((frame.t_s, image))
    return timed


def beating(
    frames: Sequence[Timed], bpm: float, gains: Sequence[float], *, skin_only: bool
) -> Iterator[Timed]:
    """Noise of half a level stands in for the sensor's, without which rounding would erase it."""
    rng = np.random.default_rng(0)
    dither = rng.random((frames[0][1].shape[0] + 64, *frames[0][1].shape[1:]), np.float32)
    for t_s, image in frames:
        wave = np.float32(math.sin(2 * math.pi * bpm / 60 * t_s)) * np.array(gains, np.float32)
        change = image * wave
        if skin_only:
            chroma = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
            change *= (chroma[..., 1:2] > 131) & (chroma[..., 2:] < 130)
        noise = dither[(top := rng.integers(64)) : top + len(image)]
        yield t_s, np.asarray((image + change + noise).clip(0, 255), np.uint8)


def signals(frames: Iterator[Timed], models: Models) -> Signals:
    scenes = list(
        map(models.face_extractor(), (Frame(t_s, Picture.of(image)) for t_s, image in frames))
    )
    ingestion = ExtractedFaces(iter(scenes), lambda: VideoInfo((1, 1), scenes[-1].t_s, 1))
    return score(ingestion, "", SelfReport(), AnalysisOptions(), models).signals


def looped(images: Sequence[Pixels], count: int, *, and_back: bool = False) -> list[Pixels]:
    loop = [*images, *(images[-2:0:-1] if and_back else ())]
    return [loop[index % len(loop)] for index in range(count)]


def nodding(images: Sequence[Pixels], bpm: float) -> list[Pixels]:
    """The clip's own motion, played to and fro with a wandering pace, so that it is no loop."""
    t_s = np.arange(LENGTH_S * FPS) / FPS
    swing = (0.3 + 0.08 * np.sin(t_s)) * np.sin(2 * np.pi * bpm / 60 * t_s + np.sin(t_s / 2) / 2)
    return [images[round(each * FPS) % len(images)] for each in 0.4 + 0.08 * t_s + swing]


def moving(images: Iterable[Pixels], motion: str, bpm: float, fps: float) -> Iterator[Pixels]:
    """The whole picture, in one of `MOTIONS`."""
    for index, image in enumerate(images):
        height, width = image.shape[:2]
        swing = math.sin(2 * math.pi * bpm / 60 * index / fps)
        down, angle, zoom = (swing * (motion == each) for each in MOTIONS)
        matrix = cv2.getRotationMatrix2D((width / 2, height), 3 * angle, 1 + 0.03 * zoom)
        matrix[1, 2] += 0.02 * height * down
        moved = cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
        yield np.asarray(moved, np.uint8)


def encode(path: Path, images: Iterable[Pixels], key_frame_gap: int = 250) -> Path:
    """As H.264 at `FPS` and the default quality, with B-frames."""
    options = {"preset": "veryfast", "g": str(key_frame_gap), "threads": "1"}
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=FPS, options=options)
        assert isinstance(stream, av.VideoStream)
        for index, image in enumerate(images):
            if not index:
                stream.height, stream.width = (side // 2 * 2 for side in image.shape[:2])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())
    return path


def without_pulse(images: list[Pixels]) -> Iterator[tuple[str, Iterable[Pixels], int]]:
    """Recordings made of a clip that shows no pulse: each one's kind, frames and key frame gap."""
    rng, count = np.random.default_rng(0), LENGTH_S * FPS
    for length_s in LOOPS_S:
        start, size = rng.integers(max(len(images) - 8 * FPS, 1)), round(length_s * FPS)
        yield "loop", looped(images[start : start + size], count), 250
        half = images[start : start + size // 2 + 1]
        yield "loop, forwards and backwards", looped(half, count, and_back=True), 250
    for bpm in rng.uniform(45, 140, 3):
        yield "nodding", nodding(images, bpm), 250
        for motion in MOTIONS:
            yield "moving camera", moving(images[:count], motion, bpm, FPS), 250
    for gap in KEY_FRAME_GAPS:
        yield "key frames", images[:count], gap
        yield "frozen", looped(images[:1], count), gap


def print_planted(clips: list[Path], models: Models) -> None:
    rng = np.random.default_rng(0)
    names = ["as it is", *map(str, RATES_BPM), "95, uneven rate", *(f"{n} lamp" for n in LAMPS)]
    print(f"| bpm (quality) | {' | '.join(names)} |\n" + "|---" * (1 + len(names)) + "|")
    for path in clips:
        frames, blood = read(path, 10), BLOOD.tolist()
        uneven = [each for each in read(path, 30) if rng.random() < 0.5]
        trials = [
            iter(frames),
            *(beating(frames, bpm, blood, skin_only=True) for bpm in RATES_BPM),
            beating(uneven, 95, blood, skin_only=True),
            *(beating(frames, 80, gains, skin_only=False) for gains in LAMPS.values()),
        ]
        found = (signals(trial, models) for trial in trials)
        cells = (f"{each.heart_rate_bpm or 'null'} ({each.pulse_quality})" for each in found)
        print(f"| {path.name} | {' | '.join(cells)} |", flush=True)


def print_false_pulses(clips: list[Path], models: Models) -> None:
    wrong: dict[str, list[bool]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for clip in clips:
            for kind, images, gap in without_pulse([image for _, image in read(clip, FPS)]):
                path = encode(Path(folder, "a.mp4"), images, gap)
                found = analyse(Task(path, path.name, 10, 600), models).signals
                wrong.setdefault(kind, []).append(found.heart_rate_bpm is not None)
    print("\n| recording | gives a pulse |\n|---|---|")
    for kind, results in wrong.items():
        print(f"| {kind} | {sum(results)} of {len(results)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, nargs="+")
    clips, models = parser.parse_args().clips, Models(ModelSet.find())
    print_planted(clips, models)
    print_false_pulses(clips, models)


if __name__ == "__main__":
    main()
