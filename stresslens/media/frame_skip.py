"""Chooses which frames to analyse, and which need not even be decoded.

Time is divided into slots of 1/fps, and the first frame of each slot is analysed. A frame can be
skipped if it is not analysed and no other frame refers to it.
"""

import math
from collections import deque
from dataclasses import dataclass

import av
from av.container import InputContainer

# Containers round timestamps, commonly to the millisecond.
ROUNDING_S = 0.0015

# Packets are out of order by at most this many frames.
MAX_REORDERED_FRAMES = 16


@dataclass(frozen=True)
class FrameSlots:
    fps: float

    def index(self, t_s: float) -> int:
        return math.floor((t_s + ROUNDING_S) * self.fps)

    def fills_slot(self, from_s: float, to_s: float) -> bool:
        """Whether a frame that is on screen between these times fills a whole later slot."""
        long_enough = to_s - from_s > 1 / self.fps + ROUNDING_S
        return long_enough and self.index(to_s) > self.index(from_s) + 1

    def last_fills_slot(self, from_s: float, end_s: float, frame_length_s: float) -> bool:
        """Whether the last frame fills a later slot, counting the partial slot at the end too."""
        lingers = end_s - from_s > 2 * frame_length_s + ROUNDING_S
        reaches = self.index(end_s - 2 * ROUNDING_S) > self.index(from_s)
        return self.fills_slot(from_s, end_s) or (lingers and reaches)


def supports_frame_skipping(container: InputContainer, decoder: av.VideoCodecContext) -> bool:
    """Whether packets carry their frame's time, and non-reference frames are marked reliably."""
    if not container.format.name.startswith(("mov", "matroska")):
        return False
    if decoder.name != "hevc":
        return decoder.name == "h264"
    # HEVC's mark holds only within a temporal layer. The `hvcC` record says how many there are.
    record = decoder.extradata or b""
    return len(record) > 21 and record[0] == 1 and record[21] >> 3 & 7 == 1


class FrameSkipper:
    """Finds the frames that will not be analysed. Ask about every packet, in decoding order."""

    def __init__(self, slots: FrameSlots) -> None:
        self._slots = slots
        self._recent_s: deque[float] = deque(maxlen=MAX_REORDERED_FRAMES)

    def can_skip(self, t_s: float) -> bool:
        """Whether an earlier frame has this one's slot, and a later one soon replaces it."""
        slots, slot = self._slots, self._slots.index(t_s)
        taken = any(0 <= each < t_s and slots.index(each) == slot for each in self._recent_s)
        followed = any(each > t_s and slots.index(each) <= slot + 1 for each in self._recent_s)
        self._recent_s.append(t_s)
        return taken and followed
