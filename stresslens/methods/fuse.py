"""FUSE (Gkikas et al.): a network that reads all the faces of a window in one pass."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from stresslens.estimator import Estimator, FaceFrame, Series, Ticker
from stresslens.limits import WINDOW_S
from stresslens.schema import DIGITS, Fuse, Methods
from stresslens_models.arrays import Pixels
from stresslens_models.fuse import LABELS

if TYPE_CHECKING:
    from stresslens.models import ScoringModels

# A whole window needs fewer faces a second than this, but a short one is stretched to fill it.
MIN_KEPT_FPS = 4


def kept_fps(fuse_frames: int) -> float:
    return max(fuse_frames / WINDOW_S, MIN_KEPT_FPS)


class FuseSums(NamedTuple):
    face_s: float
    stress_s: float


class FuseEstimator(Estimator[Pixels, FuseSums]):
    def __init__(self, models: "ScoringModels") -> None:
        super().__init__(models)
        self._ticker = Ticker(kept_fps(models.fuse.frames))

    def read(self, frames: Sequence[FaceFrame]) -> list[Pixels]:
        """Between two ticks, frames share the last face that was kept, which bounds the memory."""
        kept = []
        for frame in frames:
            if self._ticker.ticks(frame.t_s):
                self._latest = frame.face.colour
            kept.append(self._latest)
        return kept

    def measure(self, series: Series[Pixels]) -> FuseSums:
        weighted = zip(series.values, (series.held_s * series.quality).tolist(), strict=True)
        runs = [list(run) for _, run in groupby(weighted, lambda each: id(each[0]))]
        weights = [sum(weight for _, weight in run) for run in runs]
        probability = self.models.fuse([run[0][0] for run in runs], weights)
        return FuseSums(series.face_s, series.face_s * probability)

    def report(self, sums: FuseSums) -> Methods:
        probability = round(sums.stress_s / sums.face_s, DIGITS)
        return Methods(fuse=Fuse(LABELS[probability >= 0.5], probability))
