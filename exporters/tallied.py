"""Scoring one person's stored faces, as the service would."""

from collections.abc import Iterable
from itertools import islice

from models_onnx.emotion import EmotionModel
from workers.ingest.observation import Observation
from workers.scoring.scorer import Scorer
from workers.scoring.subject import Subject
from workers.scoring.tally import Tally


def tallied(
    observations: Iterable[Observation], end_s: float, emotion: EmotionModel, scorer: Scorer
) -> Tally:
    subject, remaining = Subject(emotion, scorer, Tally(scorer)), iter(observations)
    while batch := list(islice(remaining, emotion.batch)):
        subject.add(batch)
    subject.finish(end_s)
    return subject.tally
