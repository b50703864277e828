"""Scoring one person's stored faces, as the service would."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from stresslens.faces.extractor import Observation
from stresslens.schema import Methods, Stress, WindowResult
from stresslens.scoring.person import PersonScorer
from stresslens.scoring.scorer import WindowModels
from stresslens.scoring.tally import Tally
from stresslens_models.emotion import EmotionModel


class Scored(NamedTuple):
    stress: Stress
    methods: Methods
    windows: list[WindowResult]


def score_observations(
    observations: Iterable[Observation], end_s: float, emotion: EmotionModel, scorer: WindowModels
) -> Scored:
    subject, remaining = PersonScorer(emotion, scorer, Tally(scorer)), iter(observations)
    while batch := list(islice(remaining, emotion.batch)):
        subject.add(batch)
    subject.finish(end_s)
    return Scored(*scorer.conclude(subject.tally.scored), list(subject.tally.windows))
