"""Scoring one person's stored faces, as the service would."""

from collections.abc import Iterable

from models_onnx.emotion import EmotionModel
from workers.ingest.observation import Observation
from workers.scoring.reader import Reader
from workers.scoring.scorer import Scorer
from workers.scoring.tally import Tally
from workers.thinned import Thinned


def tallied(
    observations: Iterable[Observation], end_s: float, emotion: EmotionModel, scorer: Scorer
) -> Tally:
    """It keeps no timeline to speak of."""
    tally = Tally(scorer, Thinned(2))
    for reading in Reader(emotion, scorer).read(observations):
        tally.add(reading)
    tally.finish(end_s)
    return tally
