"""STG-TCN: a graph network over the landmarks, and a causal network over emotion embeddings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stresslens.estimator import Doubles, Estimator, FaceFrame, Series, Ticker
from stresslens.schema import Methods, StgTcn, named
from stresslens_models.arrays import Floats
from stresslens_models.stg_tcn import LABELS

if TYPE_CHECKING:
    from stresslens.models import ScoringModels

# How much each of LABELS counts as stress.
STRESS_OF_LABELS = (0, 0.5, 1)


class StgTcnSums(NamedTuple):
    face_s: float
    stress_s: float
    probabilities_s: Doubles


class StgTcnEstimator(Estimator[Floats, StgTcnSums]):
    def __init__(self, models: "ScoringModels") -> None:
        super().__init__(models)
        self._ticker = Ticker(models.stg_tcn.fps)
        self._past = models.stg_tcn.initial_state
        self._latest: Floats = np.empty(0, np.float32)

    def read(self, frames: Sequence[FaceFrame]) -> list[Floats]:
        """Step the network once for each tick, and return its latest vector at each frame."""
        ticks = np.array([self._ticker.ticks(frame.t_s) for frame in frames])
        vectors = [self._latest]
        if due := [frame for frame, count in zip(frames, ticks, strict=True) if count]:
            counts = ticks[ticks > 0]
            steps, self._past = self.models.stg_tcn.step(
                np.array([frame.embedding for frame in due]),
                np.array([frame.face.points for frame in due]),
                np.repeat(np.arange(len(due)), counts),
                self._past,
            )
            vectors += list(steps[np.cumsum(counts) - 1])
        self._latest = vectors[-1]
        return [vectors[index] for index in np.cumsum(ticks > 0)]

    def measure(self, series: Series[Floats]) -> StgTcnSums:
        probabilities = self.models.stg_tcn.classify(series.mean(series.values).astype(np.float32))
        weighted = series.face_s * probabilities.astype(np.float64)
        return StgTcnSums(series.face_s, float(weighted @ STRESS_OF_LABELS), weighted)

    def report(self, sums: StgTcnSums) -> Methods:
        shares = named(LABELS, (sums.probabilities_s / sums.face_s).astype(np.float32).tolist())
        return Methods(stg_tcn=StgTcn(max(shares, key=lambda label: shares[label]), shares))
