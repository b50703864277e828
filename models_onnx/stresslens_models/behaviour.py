"""The network that scores stress from a day's sleep, activity and heart rate."""

from collections.abc import Sequence

import numpy as np

from stresslens_models.folder import ModelFolder
from stresslens_models.runtime import DEFAULT_RUNTIME, Runtime

FIELDS = ("sleep_hours", "sleep_quality", "activity_minutes", "heart_rate", "steps")


class BehaviourModel:
    def __init__(self, folder: ModelFolder, runtime: Runtime = DEFAULT_RUNTIME) -> None:
        self._session = runtime.on_cpu(folder)

    def __call__(self, day: Sequence[float | None]) -> float | None:
        """Score a value or None for each of `FIELDS`. Return None if too few are given."""
        values = np.array([[np.nan if value is None else value for value in day]], np.float32)
        scores, enough = self._session(values)
        return float(scores[0]) if enough[0] else None
