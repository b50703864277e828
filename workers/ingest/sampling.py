"""Dividing a recording's time into slots of 1/fps, each of which gets one frame analysed."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from workers.ingest.picture import Picture

# A frame's time, and a call that gives its picture. Only frames that are analysed pay for that.
Timed = tuple[float, Callable[[], Picture]]

# Containers round timestamps, commonly to the millisecond.
ROUNDING_S = 0.0015


@dataclass(frozen=True)
class Slots:
    fps: float

    def of(self, t_s: float) -> int:
        return math.floor((t_s + ROUNDING_S) * self.fps)

    def held(self, from_s: float, to_s: float) -> bool:
        """Whether a frame that is on screen between these times fills a whole later slot."""
        long_enough = to_s - from_s > 1 / self.fps + ROUNDING_S
        return long_enough and self.of(to_s) > self.of(from_s) + 1

    def held_to_end(self, from_s: float, end_s: float, usual_length_s: float) -> bool:
        """The same for the last frame, which may also fill the last, partial slot."""
        lingers = end_s - from_s > 2 * usual_length_s + ROUNDING_S
        reaches = self.of(end_s - 2 * ROUNDING_S) > self.of(from_s)
        return self.held(from_s, end_s) or (lingers and reaches)
