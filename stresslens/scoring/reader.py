"""Scoring one recording's frames, in order."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from stresslens.faces.extractor import AlignedFace, Observation
from stresslens.limits import WINDOW_S
from stresslens.methods.emotion_weighting import describe
from stresslens.schema import DIGITS, Face, HeadPose, NoFaceReason, TimelineEntry
from stresslens.scoring.evidence import Evidence
from stresslens.scoring.footage import Footage
from stresslens.scoring.scorer import WindowModels
from stresslens.signals.trace import Sample, sample
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.emotion import EmotionModel
from stresslens_models.stg_tcn import MAX_CATCH_UP_S

# A frame counts for as long as it stays on screen, but a photo must count for something.
MIN_HELD_S = 1e-6
# A face that stays on screen is shown to the models again at this interval, until STG-TCN has
# nothing else in its memory.
REPEAT_EVERY_S = 1.0
SETTLED_S = 30
# A whole window needs fewer faces than this for FUSE, but a short one is stretched.
MIN_KEPT_FPS = 4


@dataclass(frozen=True)
class Features:
    emotions: Floats  # (8,)
    vector: Floats  # STG-TCN's, as of its last step
    colour: Pixels  # the last face that was kept for FUSE
    quality: float
    sample: Sample


@dataclass(frozen=True)
class Reading:
    """A scored frame: what is reported of it, and what windows need of it or why it has none."""

    moment: TimelineEntry
    features: Features | NoFaceReason

    def held_for(self, held_s: float) -> Footage:
        held_s = max(held_s, MIN_HELD_S)
        if isinstance(self.features, str):
            return Footage(Evidence(absent_s={self.features: held_s}))
        assert self.moment.stress is not None
        features, weight_s = self.features, held_s * self.features.quality
        weight = np.float64(weight_s)
        stress_s = weight_s * self.moment.stress
        evidence = Evidence(held_s, weight_s, stress_s, weight * features.emotions)
        return Footage(evidence, weight * features.vector, (features.colour,), (weight_s,))


def repeats(observation: Observation, until_s: float) -> list[Observation]:
    """The copies of a face that a constant frame rate would show before the next frame."""
    if not isinstance(observation.seen, AlignedFace):
        return []
    count = round(min(until_s - observation.t_s, SETTLED_S) / REPEAT_EVERY_S)
    return [replace(observation, t_s=observation.t_s + n * REPEAT_EVERY_S) for n in range(1, count)]


def kept_fps(fuse_frames: int) -> float:
    return max(fuse_frames / WINDOW_S, MIN_KEPT_FPS)


class Ticker:
    """Ticks at a fixed rate from the first frame, whatever the rate of the frames."""

    def __init__(self, fps: float) -> None:
        self._fps = fps
        self._origin_s: float | None = None
        self._tick = -1

    def ticks(self, t_s: float) -> int:
        """How many have passed since the last call. The first call gives one."""
        if self._origin_s is None:
            self._origin_s = t_s
        last, self._tick = self._tick, int(round((t_s - self._origin_s) * self._fps, 2))
        return min(self._tick - last, math.ceil(MAX_CATCH_UP_S * self._fps))


class Reader:
    def __init__(self, emotion: EmotionModel, scorer: WindowModels) -> None:
        self._emotion = emotion
        self._scorer = scorer
        self._steps = Ticker(scorer.stg_tcn.fps)
        self._keeping = Ticker(kept_fps(scorer.fuse.frames))
        self._past = scorer.stg_tcn.no_past
        # The first face replaces these, as both clocks tick for it.
        self._vector: Floats = np.empty(0, np.float32)
        self._colour: Pixels = np.empty(0, np.uint8)

    def read(self, observations: Iterable[Observation]) -> Iterator[Reading]:
        remaining, verdict = iter(observations), self._scorer.verdict
        while batch := list(islice(remaining, self._emotion.batch)):
            seen = [(each.t_s, each.seen) for each in batch if isinstance(each.seen, AlignedFace)]
            found = self._features(seen)
            for each in batch:
                t_s = round(each.t_s, 3)
                if isinstance(each.seen, AlignedFace):
                    features = next(found)
                    result = describe(features.emotions, verdict.thresholds)
                    body = (
                        each.seen.quality,
                        features.sample.openness and round(features.sample.openness, 3),
                        HeadPose(*each.seen.pose),
                    )
                    face = Face(each.seen.box, result.emotions, result.states, *body)
                    stress = round(float(verdict.of_faces(features.emotions)), DIGITS)
                    yield Reading(TimelineEntry(t_s, face, stress), features)
                else:
                    yield Reading(TimelineEntry(t_s, None, None, each.seen), each.seen)

    def _features(self, seen: list[tuple[float, AlignedFace]]) -> Iterator[Features]:
        """This and `_step` are generators, so no model runs on a batch with nothing for it."""
        emotions, embeddings = self._emotion(np.stack([face.crop for _, face in seen]))
        ticks = np.array([self._steps.ticks(t_s) for t_s, _ in seen])
        vectors = self._step(embeddings, np.stack([face.points for _, face in seen]), ticks)
        for (t_s, face), row, steps in zip(seen, emotions, ticks, strict=True):
            if steps:
                self._vector = next(vectors)
            if self._keeping.ticks(t_s):
                self._colour = face.colour
            yield Features(row, self._vector, self._colour, face.quality, sample(t_s, face))

    def _step(self, embeddings: Floats, points: Floats, ticks: np.ndarray) -> Iterator[Floats]:
        """Show STG-TCN each frame for its ticks. Gives the last vector of each that has any."""
        (due,) = ticks.nonzero()
        slots = np.repeat(np.arange(len(due)), ticks[due])
        model = self._scorer.stg_tcn
        vectors, self._past = model.step(embeddings[due], points[due], slots, self._past)
        yield from vectors[np.cumsum(ticks[due]) - 1]
