"""Reads a video track's packets, and turns their timestamps into seconds since the first frame."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias, cast

import av
from av.container import InputContainer

Packet: TypeAlias = "av.Packet[av.VideoStream]"

# A file's streams are interleaved, and end together, to within about this long.
MAX_SKEW_S = 1.0
# Reordered frames step back by less than this. More means a restarted clock, as in joined files.
MAX_STEP_BACK_S = 0.5
# In MPEG-TS and MPEG-PS, a longer gap with no sound is a jump of the clock. The standard wants a
# timestamp every 0.7 s, and a joined file starts on a keyframe. Other frames get FFmpeg's limit.
MAX_GAP_BEFORE_KEYFRAME_S = 1.0
MAX_GAP_S = 10.0


class Demuxer:
    """Reads one video track of one segment. Its attributes are final once `packets` has ended."""

    def __init__(self, container: InputContainer, stream: av.VideoStream, track: int, tracks: int):
        self.container, self.stream, self.track, self.tracks = container, stream, track, tracks
        self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self.time_base_s = float(stream.time_base or 0)
        self.frame_length_s = 1 / float(stream.guessed_rate or 25)  # the usual length of a frame
        self.stated_duration_s = (container.duration or 0) / av.time_base or None
        # Files of these formats can be joined end to end, each with a clock of its own.
        self.joinable = container.format.name in ("mpegts", "mpeg")
        self.corrupt_packets = 0
        self.truncated = False
        self._sound_from_s = self._sound_to_s = 0.0
        self._first_pts, self._total_duration, self._reordered = math.inf, 0, False

    def packets(self) -> Iterator[Packet]:
        sound = next(iter(self.container.streams.audio), None)
        end_s = 0.0
        try:
            for packet in self.container.demux():
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    stamp_s = stamp * float(packet.time_base)
                    end_s = max(end_s, stamp_s + (packet.duration or 0) * float(packet.time_base))
                    if packet.stream is sound:
                        self._note_sound(stamp_s)
                elif not packet.size:
                    # PyAV ends with an empty packet for each stream, and raises IndexError when it
                    # comes to a stream that began after the file was opened.
                    break
                if packet.stream is self.stream and packet.size:
                    self._note_video(cast(Packet, packet))
                    yield cast(Packet, packet)
        except av.FFmpegError:
            self.truncated = True
        # Sound may outlast the picture, so this compares the end of all streams with the header.
        if end_s and self.stated_duration_s and not self.joinable:
            self.truncated |= end_s < self.stated_duration_s - MAX_SKEW_S

    def has_sound(self, from_s: float, to_s: float) -> bool:
        """Whether the latest unbroken run of sound covers the time between these timestamps."""
        return self._sound_from_s - MAX_SKEW_S < from_s < self._sound_to_s > to_s - MAX_SKEW_S

    def reordered_end_s(self) -> float | None:
        """Return the timestamp at which an MP4's picture ends, if its frames are out of order.

        Their durations then follow the order of decoding, so only the sum of them is right.
        """
        if not (self._reordered and self.container.format.name.startswith("mov")):
            return None
        total = min(self._total_duration, self.stream.duration or math.inf)
        return (self._first_pts + total) * self.time_base_s

    def _note_video(self, packet: Packet) -> None:
        self.corrupt_packets += packet.is_corrupt
        if packet.pts is not None and not packet.is_discard:
            self._first_pts = min(self._first_pts, packet.pts)
            self._total_duration += packet.duration or 0
            self._reordered |= packet.pts != packet.dts

    def _note_sound(self, stamp_s: float) -> None:
        if abs(stamp_s - self._sound_to_s) > MAX_SKEW_S:
            self._sound_from_s = stamp_s
        self._sound_to_s = stamp_s


@dataclass(frozen=True, order=True)
class Timing:
    """The timing of a frame or its packet, in units of the stream's time base."""

    pts: int | None
    duration: int | None
    keyframe: bool


class Clock:
    """Gives each frame its time. Start a segment, then pass its frames in display order."""

    def __init__(self) -> None:
        self.start_s: float | None = None  # the first frame's time on a player's clock
        self.latest_s = 0.0
        self.duration_s = 0.0
        self.jumps = 0
        self._origin_s: float | None = None

    def start_segment(self, demuxer: Demuxer) -> None:
        self._demuxer = demuxer
        self._origin_s = None

    def advance(self, timing: Timing) -> float:
        """Return the frame's time. With no timestamp, or after a jump, it follows the last one."""
        demuxer, t_s = self._demuxer, self.duration_s
        if timing.pts is not None:
            stamp_s = timing.pts * demuxer.time_base_s
            if self.start_s is None:
                self.start_s = max(stamp_s - t_s - self._player_zero_s(), 0)
            if self._origin_s is None or self._jumped(stamp_s, self._origin_s, timing.keyframe):
                self.jumps += self._origin_s is not None
                self._origin_s = stamp_s - t_s
            t_s = stamp_s - self._origin_s
        if t_s >= self.latest_s:
            length_s = max(timing.duration or 0, 0) * demuxer.time_base_s or demuxer.frame_length_s
            self.latest_s, self.duration_s = t_s, t_s + length_s
        return t_s

    def end_segment(self) -> None:
        """Correct the duration once a segment's last frame has been passed in."""
        if self._origin_s is not None and (end_s := self._demuxer.reordered_end_s()) is not None:
            shortest_s = min(self.duration_s, self.latest_s + self._demuxer.frame_length_s)
            self.duration_s = max(end_s - self._origin_s, shortest_s)

    def expected_time_s(self, pts: int | None) -> float | None:
        """Return the time that a frame will get if the clock does not jump before it."""
        if pts is None or self._origin_s is None:
            return None
        return pts * self._demuxer.time_base_s - self._origin_s

    def _jumped(self, stamp_s: float, origin_s: float, keyframe: bool) -> bool:
        if stamp_s < origin_s + self.latest_s - MAX_STEP_BACK_S:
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
