"""Dividing a recording's time into slots of 1/fps, each of which gets one frame analysed.

Which frames need not be decoded: those that are not analysed, and that no other refers to.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import av
from av.container import InputContainer

from stresslens.media.picture import Picture

# A frame's time, and a call that gives its picture. Only frames that are analysed pay for that.
TimedPicture = tuple[float, Callable[[], Picture]]

# Containers round timestamps, commonly to the millisecond.
ROUNDING_S = 0.0015


@dataclass(frozen=True)
class FrameSlots:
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


# Packets are out of order by at most this many frames.
DISORDER = 16


def marks_spare_frames(container: InputContainer, decoder: av.VideoCodecContext) -> bool:
    """Whether packets carry their frame's time, and a frame that is marked as spare truly is."""
    if not container.format.name.startswith(("mov", "matroska")):
        return False
    if decoder.name != "hevc":
        return decoder.name == "h264"
    # HEVC's mark holds only within a temporal layer. The `hvcC` record says how many there are.
    record = decoder.extradata or b""
    return len(record) > 21 and record[0] == 1 and record[21] >> 3 & 7 == 1


class Unwanted:
    """Call it with each packet's time, in the order of decoding."""

    def __init__(self, slots: FrameSlots) -> None:
        self._slots = slots
        self._recent_s: deque[float] = deque(maxlen=DISORDER)

    def __call__(self, t_s: float) -> bool:
        """Whether its slot is sure to go to an earlier frame, and it is sure not to be held."""
        slot = self._slots.of(t_s)
        taken = any(0 <= each < t_s and self._slots.of(each) == slot for each in self._recent_s)
        followed = any(each > t_s and self._slots.of(each) <= slot + 1 for each in self._recent_s)
        self._recent_s.append(t_s)
        return taken and followed
