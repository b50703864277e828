"""From a file to a stream of timed pictures, at most one per 1/fps of the recording's own clock."""

import math
import os
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, cast

import av
from av.container import InputContainer

from workers.errors import NotAVideo, TooManyPixels
from workers.ingest.container import PHOTO_FORMATS, open_video
from workers.ingest.display import Display
from workers.ingest.picture import Picture, Size
from workers.ingest.spare import Unwanted, marks_spare_frames
from workers.ingest.survey import check_duration

Packet: TypeAlias = "av.Packet[av.VideoStream]"

# Room for 8K video, and for a 108-megapixel phone photo.
MAX_VIDEO_PIXELS = 40_000_000
MAX_PHOTO_PIXELS = 120_000_000
# Containers round timestamps, commonly to the millisecond.
ROUNDING_S = 0.0015
# A step back of more than this is a restarted clock, as in joined MPEG-TS files, and not disorder.
CLOCK_RESTART_S = 0.5
# FFmpeg's own choice is one more than the cores. A skipped frame takes a thread's turn too, so
# with that few the cores stand idle. 16 is its own upper limit.
THREADS_WHEN_SKIPPING = min(3 * (os.cpu_count() or 1), 16)


@dataclass(frozen=True)
class Frame:
    t_s: float  # since the first frame
    picture: Picture


class Recording:
    """Its attributes are final once `frames` has run out: headers are not trusted for them."""

    def __init__(self, path: Path, fps: float, max_duration_s: float) -> None:
        self._path = path
        self._fps = fps
        self._max_duration_s = max_duration_s
        self._origin_s: float | None = None
        self.size: Size = (0, 0)
        self.duration_s = 0.0
        self.stated_duration_s: float | None = None
        self.damaged = False

    def frames(self) -> Generator[Frame]:
        with open_video(self._path) as (container, stream):
            is_photo = container.format.name in PHOTO_FORMATS
            max_pixels = MAX_PHOTO_PIXELS if is_photo else MAX_VIDEO_PIXELS
            if stream.width * stream.height > max_pixels:
                raise TooManyPixels(f"The picture may have at most {max_pixels:,} pixels.")
            # The decoder holds the limit too, in case the header lies.
            stream.codec_context.options = {"max_pixels": str(max_pixels)}
            if container.duration:
                self.stated_duration_s = container.duration / av.time_base
            display = Display(float(stream.sample_aspect_ratio or 1))
            last_slot = -1
            for t_s, frame in self._timed(self._decoded(container, stream), stream):
                if self._slot(t_s) > last_slot:
                    last_slot = self._slot(t_s)
                    picture = display.show(frame)
                    self.size = picture.size
                    yield Frame(t_s, picture)
                # Phones append a depth map, a gain map or a short clip to a photo.
                if is_photo:
                    self.duration_s = 0.0
                    break
        if last_slot < 0:
            raise NotAVideo("The file is not a video that can be played: no frame of it decodes.")

    def _slot(self, t_s: float) -> int:
        return math.floor((t_s + ROUNDING_S) * self._fps)

    def _timed(
        self, frames: Iterator[av.VideoFrame], stream: av.VideoStream
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        """Time each frame from its timestamp, or else as following on from the one before."""
        unit_s = float(stream.time_base or 0)
        usual_length_s = 1 / float(stream.guessed_rate or 25)
        latest_s = 0.0
        for frame in frames:
            t_s = self.duration_s
            if frame.pts is not None:
                stamp_s = frame.pts * unit_s
                if self._origin_s is None or stamp_s - self._origin_s < latest_s - CLOCK_RESTART_S:
                    self._origin_s = stamp_s - t_s
                t_s = stamp_s - self._origin_s
            check_duration(t_s, self._max_duration_s)
            if t_s >= latest_s:
                latest_s = t_s
                self.duration_s = t_s + (max(frame.duration, 0) * unit_s or usual_length_s)
            yield t_s, frame

    def _decoded(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[av.VideoFrame]:
        decoder = stream.codec_context
        decoder.thread_type = "AUTO"
        may_skip, unwanted = marks_spare_frames(container, decoder), Unwanted(self._slot)
        if may_skip:
            decoder.thread_count = THREADS_WHEN_SKIPPING
        for packet in self._packets(container, stream):
            if may_skip and packet is not None:
                t_s = self._time_of(packet)
                decoder.skip_frame = "NONREF" if t_s is not None and unwanted(t_s) else "DEFAULT"
            try:
                frames = decoder.decode(packet)
            except av.error.MemoryError:
                raise
            except av.FFmpegError:
                self.damaged = True
                continue
            self.damaged |= any(frame.is_corrupt for frame in frames)
            yield from frames

    def _time_of(self, packet: Packet) -> float | None:
        if packet.pts is None or self._origin_s is None or packet.time_base is None:
            return None
        return packet.pts * float(packet.time_base) - self._origin_s

    def _packets(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator["Packet | None"]:
        """The stream's packets, then the `None` that drains a decoder. Notes a cut-off file."""
        end_s = 0.0
        try:
            for packet in container.demux():
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    end_s = max(end_s, (stamp + (packet.duration or 0)) * float(packet.time_base))
                if packet.stream is stream and packet.size:
                    self.damaged |= packet.is_corrupt
                    yield cast(Packet, packet)
        except av.FFmpegError:
            self.damaged = True
        yield None
        # Sound may outlast the picture, so this compares the end of all streams with the header.
        if end_s and self.stated_duration_s and end_s < self.stated_duration_s - 1:
            self.damaged = True
