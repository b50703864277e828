"""Scoring one person's frames in order: the emotion model first, and then every estimator."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from stresslens.estimator import Estimator, FaceFrame
from stresslens.faces.extractor import AlignedFace, Observation
from stresslens.methods.emotion_weighting import EmotionWeightingEstimator
from stresslens.methods.fuse import FuseEstimator
from stresslens.methods.stg_tcn import StgTcnEstimator
from stresslens.models import ScoringModels
from stresslens.schema import DIGITS, Face, NoFaceReason, TimelineEntry
from stresslens.signals.blinks import BlinkEstimator
from stresslens.signals.head_pose import HeadPoseEstimator
from stresslens.signals.pulse import PulseEstimator
from stresslens_models.arrays import Floats
from stresslens_models.emotion import EmotionModel

ESTIMATORS: dict[str, type[Estimator[Any, Any]]] = {
    "emotion_weighting": EmotionWeightingEstimator,
    "fuse": FuseEstimator,
    "stg_tcn": StgTcnEstimator,
    "pulse": PulseEstimator,
    "blinks": BlinkEstimator,
    "head_pose": HeadPoseEstimator,
}
# A frozen frame is scored again each second, until after 30 s STG-TCN remembers nothing else.
REPEAT_EVERY_S = 1.0
SETTLED_S = 30


class ScoredFace(NamedTuple):
    quality: float
    stress: float
    emotions: Floats
    values: Sequence[Any]  # One from each of ESTIMATORS.


class ScoredFrame(NamedTuple):
    """A frame for the time that it is on screen."""

    start_s: float
    end_s: float
    face: ScoredFace | NoFaceReason


def within(frames: Iterable[ScoredFrame], start_s: float, end_s: float) -> list[ScoredFrame]:
    """Return the parts of the frames that lie between two times."""
    return [
        ScoredFrame(max(from_s, start_s), min(to_s, end_s), face)
        for from_s, to_s, face in frames
        if from_s < end_s and to_s > start_s
    ]


def repeats(observation: Observation, until_s: float) -> list[Observation]:
    """Return the copies of a face that a constant frame rate would show before the next frame."""
    if not isinstance(observation.face, AlignedFace):
        return []
    count = round(min(until_s - observation.t_s, SETTLED_S) / REPEAT_EVERY_S)
    return [replace(observation, t_s=observation.t_s + n * REPEAT_EVERY_S) for n in range(1, count)]


class FrameScorer:
    def __init__(self, emotion: EmotionModel, models: ScoringModels) -> None:
        self._emotion = emotion
        self._models = models
        self._estimators = [kind(models) for kind in ESTIMATORS.values()]

    def score(
        self, observations: Iterable[Observation]
    ) -> Iterator[tuple[TimelineEntry, ScoredFace | NoFaceReason]]:
        remaining = iter(observations)
        while batch := list(islice(remaining, self._emotion.batch)):
            faces = self._faces([(o.t_s, o.face) for o in batch if isinstance(o.face, AlignedFace)])
            for each in batch:
                if isinstance(each.face, str):
                    yield TimelineEntry(round(each.t_s, 3), None, None, each.face), each.face
                else:
                    face, scored = next(faces)
                    yield TimelineEntry(round(each.t_s, 3), face, scored.stress), scored

    def _faces(self, seen: list[tuple[float, AlignedFace]]) -> Iterator[tuple[Face, ScoredFace]]:
        """This is a generator, so that no model runs on a batch that has no face."""
        outputs = zip(seen, *self._emotion(np.stack([face.crop for _, face in seen])), strict=True)
        frames = []
        for (t_s, face), emotions, embedding in outputs:
            stress = round(float(self._models.verdict.of_faces(emotions)), DIGITS)
            frames.append(FaceFrame(t_s, face, emotions, embedding, stress))
        for frame, *values in zip(frames, *(e.read(frames) for e in self._estimators), strict=True):
            shown: dict[str, Any] = {"box": frame.face.box, "quality": frame.face.quality}
            for estimator, value in zip(self._estimators, values, strict=True):
                shown |= estimator.frame_fields(value)
            yield (
                Face(**shown),
                ScoredFace(frame.face.quality, frame.stress, frame.emotions, values),
            )
