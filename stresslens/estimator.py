"""The protocol that every signal and every video method follows. See docs/architecture.md."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from stresslens.faces.extractor import AlignedFace
from stresslens.schema import Methods, Signals
from stresslens_models.arrays import Floats
from stresslens_models.stg_tcn import MAX_CATCH_UP_S

if TYPE_CHECKING:
    from stresslens.models import ScoringModels

Doubles = NDArray[np.float64]
Value = TypeVar("Value")
Sums = TypeVar("Sums", bound=tuple[Any, ...])


@dataclass(frozen=True, slots=True)
class FaceFrame:
    """One person's face in one frame, with what the emotion model made of it."""

    t_s: float
    face: AlignedFace
    emotions: Floats  # (8,)
    embedding: Floats
    stress: float


@dataclass(frozen=True)
class Series(Generic[Value]):
    """An estimator's values for the frames of one window. There is at least one."""

    values: Sequence[Value]
    t_s: Doubles
    held_s: Doubles  # How long each frame is on screen.
    quality: Doubles  # How far each face can be trusted, from 0 to 1.

    @property
    def face_s(self) -> float:
        return float(self.held_s.sum())

    def mean(self, values: Sequence[Any]) -> Doubles:
        """Average a value for each frame, weighted by the frame's time and quality."""
        return np.asarray(np.average(values, axis=0, weights=self.held_s * self.quality))


class Estimator(ABC, Generic[Value, Sums]):
    """Turns frames into values, a window's values into sums, and sums into a result.

    Each person has an instance for `read`, which may keep state. The other steps get new ones.
    """

    def __init__(self, models: "ScoringModels") -> None:
        self.models = models

    @abstractmethod
    def read(self, frames: Sequence[FaceFrame]) -> Sequence[Value]:
        """Return a small value for each of one person's next frames."""

    @abstractmethod
    def measure(self, series: Series[Value]) -> Sums:
        """Return a NamedTuple of sums. Longer spans add their windows' sums field by field."""

    @abstractmethod
    def report(self, sums: Sums) -> Signals | Methods:
        """Return a span's result, with only this estimator's own fields set."""

    def frame_fields(self, value: Value) -> dict[str, Any]:
        """Return this estimator's fields of the timeline's `Face`, if it has any."""
        return {}


def ratio(total: float, weight: float, digits: int) -> float | None:
    return round(total / weight, digits) if weight else None


class Ticker:
    """A clock that ticks at a fixed rate from the first frame, whatever the rate of the frames."""

    def __init__(self, fps: float) -> None:
        self._fps = fps
        self._origin_s: float | None = None
        self._tick = -1

    def ticks(self, t_s: float) -> int:
        """Return how many ticks have passed since the last call. The first call gives one."""
        if self._origin_s is None:
            self._origin_s = t_s
        last, self._tick = self._tick, int(round((t_s - self._origin_s) * self._fps, 2))
        return min(self._tick - last, math.ceil(MAX_CATCH_UP_S * self._fps))
