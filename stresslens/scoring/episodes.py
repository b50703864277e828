"""The stretches in which the frames' score is raised, found as the frames come."""

from dataclasses import dataclass, replace

import numpy as np

from stresslens.labels import MODERATE_FROM
from stresslens.schema import Episode
from stresslens_models.arrays import Floats
from stresslens_models.emotion import EMOTIONS

# Anything shorter is a blink or a spoken vowel, and so is a dip that is shorter.
MIN_EPISODE_S = 1.0
# Past this number, the episodes with the lowest peaks are dropped.
MAX_EPISODES = 200
LEADING_SHARE = 0.15


@dataclass(frozen=True)
class _OpenEpisode:
    start_s: float
    end_s: float
    raised_s: float
    peak: tuple[float, float]  # score, and minus its time
    emotions_s: Floats


@dataclass(frozen=True)
class Episodes:
    _closed: tuple[Episode, ...] = ()
    _open: _OpenEpisode | None = None

    def with_frame(
        self, t_s: float, held_s: float, stress: float, emotions: Floats, quality: float = 1
    ) -> "Episodes":
        if stress < MODERATE_FROM:
            return self
        raised_s = quality * held_s
        new = _OpenEpisode(
            t_s, t_s + held_s, raised_s, (stress, -t_s), np.float32(raised_s) * emotions
        )
        if not (old := self._open) or t_s - old.end_s >= MIN_EPISODE_S:
            return Episodes(self.found(), new)
        sums = old.raised_s + raised_s, max(old.peak, new.peak), old.emotions_s + new.emotions_s
        return replace(self, _open=_OpenEpisode(old.start_s, new.end_s, *sums))

    def found(self) -> tuple[Episode, ...]:
        if not (last := self._open) or round(last.raised_s, 3) < MIN_EPISODE_S:
            return self._closed
        shares = last.emotions_s / last.raised_s
        first, *others = np.argsort(-shares)[:3].tolist()
        leading = [EMOTIONS[i] for i in (first, *(i for i in others if shares[i] >= LEADING_SHARE))]
        peak, minus_s = last.peak
        found = [
            *self._closed,
            Episode(last.start_s, round(last.end_s, 3), -minus_s, peak, leading),
        ]
        if len(found) > MAX_EPISODES:
            found.remove(min(found, key=lambda each: each.peak))
        return tuple(found)
