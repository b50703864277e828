"""Reading one video track's packets, and noting what the other streams say about it."""

import math
from collections.abc import Iterator
from typing import TypeAlias, cast

import av

from stresslens.media.container import Segment

Packet: TypeAlias = "av.Packet[av.VideoStream]"

# Streams are interleaved, and end together, to within about this.
SLACK_S = 1.0


class Demuxer:
    """For one segment. Its attributes are final once `packets` has run out."""

    def __init__(self, segment: Segment) -> None:
        self.container, self.stream = segment.container, segment.stream
        self.unit_s = float(self.stream.time_base or 0)
        self.usual_length_s = 1 / float(self.stream.guessed_rate or 25)
        self.stated_duration_s = (self.container.duration or 0) / av.time_base or None
        # Files of these formats can be joined end to end, each with a clock of its own.
        self.joinable = self.container.format.name in ("mpegts", "mpeg")
        self.corrupt_packets = 0
        self.cut_off = False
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
                        self._hear(stamp_s)
                elif not packet.size:
                    # PyAV ends with an empty packet for each stream, and raises IndexError when it
                    # comes to a stream that began after the file was opened.
                    break
                if packet.stream is self.stream and packet.size:
                    self._count(cast(Packet, packet))
                    yield cast(Packet, packet)
        except av.FFmpegError:
            self.cut_off = True
        # Sound may outlast the picture, so this compares the end of all streams with the header.
        if end_s and self.stated_duration_s and not self.joinable:
            self.cut_off |= end_s < self.stated_duration_s - SLACK_S

    def has_sound(self, from_s: float, to_s: float) -> bool:
        """Whether the latest unbroken sound spans these timestamps."""
        return self._sound_from_s - SLACK_S < from_s < self._sound_to_s > to_s - SLACK_S

    def reordered_end_s(self) -> float | None:
        """The timestamp at which an MP4's picture ends, if its frames are stored out of order.

        Their durations are then those of the order of decoding, and only their sum is right.
        """
        if not (self._reordered and self.container.format.name.startswith("mov")):
            return None
        total = min(self._total_duration, self.stream.duration or math.inf)
        return (self._first_pts + total) * self.unit_s

    def _count(self, packet: Packet) -> None:
        self.corrupt_packets += packet.is_corrupt
        if packet.pts is not None and not packet.is_discard:
            self._first_pts = min(self._first_pts, packet.pts)
            self._total_duration += packet.duration or 0
            self._reordered |= packet.pts != packet.dts

    def _hear(self, stamp_s: float) -> None:
        if abs(stamp_s - self._sound_to_s) > SLACK_S:
            self._sound_from_s = stamp_s
        self._sound_to_s = stamp_s
