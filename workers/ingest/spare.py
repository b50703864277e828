"""Which frames need not be decoded: those that are not analysed, and that no other refers to."""

from collections import deque

import av
from av.container import InputContainer

from workers.ingest.sampling import Slots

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

    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._recent_s: deque[float] = deque(maxlen=DISORDER)

    def __call__(self, t_s: float) -> bool:
        """Whether its slot is sure to go to an earlier frame, and it is sure not to be held."""
        slot = self._slots.of(t_s)
        taken = any(0 <= each < t_s and self._slots.of(each) == slot for each in self._recent_s)
        followed = any(each > t_s and self._slots.of(each) <= slot + 1 for each in self._recent_s)
        self._recent_s.append(t_s)
        return taken and followed
