"""From a file's timestamps to seconds since its first frame."""

from dataclasses import dataclass

import av

from stresslens.media.demux import Demuxer

# A step back of more than this is a restarted clock, as in joined files, and not disorder.
MAX_DISORDER_S = 0.5
# In MPEG-TS and MPEG-PS, a longer gap with no sound is a jump of the clock. The standard wants a
# timestamp every 0.7 s, and a joined file starts on a keyframe. Elsewhere, FFmpeg's limit holds.
MAX_GAP_BEFORE_KEYFRAME_S = 1.0
MAX_GAP_S = 10.0


@dataclass(frozen=True, order=True)
class Stamp:
    """What a frame or its packet says of its time, in the stream's units."""

    pts: int | None
    duration: int | None
    keyframe: bool


class Clock:
    """Give it each segment, and then that segment's frames in the order in which they are shown."""

    def __init__(self) -> None:
        self.start_s: float | None = None  # the first frame's time on a player's clock
        self.latest_s = 0.0
        self.duration_s = 0.0
        self.jumps = 0
        self._origin_s: float | None = None

    def begin(self, demuxer: Demuxer) -> None:
        self._demuxer = demuxer
        self._origin_s = None

    def time(self, stamp: Stamp) -> float:
        """A frame with no timestamp, or after a jump, follows on from the one before."""
        demuxer, t_s = self._demuxer, self.duration_s
        if stamp.pts is not None:
            stamp_s = stamp.pts * demuxer.unit_s
            if self.start_s is None:
                self.start_s = max(stamp_s - t_s - self._player_zero_s(), 0)
            if self._origin_s is None or self._jumped(stamp_s, self._origin_s, stamp.keyframe):
                self.jumps += self._origin_s is not None
                self._origin_s = stamp_s - t_s
            t_s = stamp_s - self._origin_s
        if t_s >= self.latest_s:
            length_s = max(stamp.duration or 0, 0) * demuxer.unit_s or demuxer.usual_length_s
            self.latest_s, self.duration_s = t_s, t_s + length_s
        return t_s

    def end(self) -> None:
        """Call it after a segment's last frame."""
        if self._origin_s is not None and (end_s := self._demuxer.reordered_end_s()) is not None:
            shortest_s = min(self.duration_s, self.latest_s + self._demuxer.usual_length_s)
            self.duration_s = max(end_s - self._origin_s, shortest_s)

    def expected(self, pts: int | None) -> float | None:
        """The time that a frame will get if the clock does not jump before it."""
        if pts is None or self._origin_s is None:
            return None
        return pts * self._demuxer.unit_s - self._origin_s

    def _jumped(self, stamp_s: float, origin_s: float, keyframe: bool) -> bool:
        if stamp_s < origin_s + self.latest_s - MAX_DISORDER_S:
            return True
        due_s = origin_s + self.duration_s
        return (
            self._demuxer.joinable
            and stamp_s - due_s > (MAX_GAP_BEFORE_KEYFRAME_S if keyframe else MAX_GAP_S)
            and not self._demuxer.has_sound(due_s, stamp_s)
        )

    def _player_zero_s(self) -> float:
        """Browsers show the timestamps of MP4 and WebM. Other players count from the first one."""
        container = self._demuxer.container
        if container.format.name.startswith(("mov", "matroska")):
            return 0
        return (container.start_time or 0) / av.time_base
