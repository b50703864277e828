"""Scoring one person's stored faces, as the service would."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from stresslens.faces.extractor import Observation
from stresslens.models import ScoringModels
from stresslens.schema import Methods, Stress, WindowResult
from stresslens.scoring.person import PersonScorer
from stresslens_models.emotion import EmotionModel


class Scored(NamedTuple):
    stress: Stress
    methods: Methods
    windows: list[WindowResult]


def score_observations(
    observations: Iterable[Observation], end_s: float, emotion: EmotionModel, scorer: ScoringModels
) -> Scored:
    person, remaining = PersonScorer(emotion, scorer), iter(observations)
    while batch := list(islice(remaining, emotion.batch)):
        person.add(batch)
    person.finish(end_s)
    result = person.recording.result()
    return Scored(result.stress, result.methods, list(person.recording.windows))
