"""Decoding one track of a video file."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

import av

from stresslens.errors import NotAVideo, TooManyPixels
from stresslens.media.clock import Clock, Stamp
from stresslens.media.container import segments
from stresslens.media.demux import Demuxer
from stresslens.media.display import Display
from stresslens.media.frame_skip import FrameSlots, TimedPicture, Unwanted, marks_spare_frames

# Room for 8K video.
MAX_VIDEO_PIXELS = 40_000_000
# FFmpeg's own choice is one more than the cores. A skipped frame takes a thread's turn too, so
# with that few the cores stand idle. 16 is its own upper limit.
THREADS_WHEN_SKIPPING = min(3 * (os.cpu_count() or 1), 16)


def decoder_of(stream: av.VideoStream) -> av.VideoCodecContext:
    if stream.codec_context is None:
        raise NotAVideo("The file's video is in a codec that cannot be decoded.")
    if stream.width * stream.height > MAX_VIDEO_PIXELS:
        raise TooManyPixels(f"The picture may have at most {MAX_VIDEO_PIXELS:,} pixels.")
    # The decoder holds the limit too, in case the header lies.
    stream.codec_context.options = {"max_pixels": str(MAX_VIDEO_PIXELS)}
    return stream.codec_context


class VideoFile:
    """Its attributes are final once `frames` has run out."""

    def __init__(self, path: Path, track: int | None, slots: FrameSlots) -> None:
        self._path = path
        self._track = track
        self._slots = slots
        self.clock = Clock()
        self.track, self.tracks = 0, 0
        self.usual_length_s = 0.0
        self.damaged = False

    @property
    def duration_s(self) -> float:
        return self.clock.duration_s

    def frames(self) -> Generator[TimedPicture]:
        """Every frame but those that are sure not to be analysed and need not be decoded."""
        display, corrupt_packets, joins = Display(), 0, 0
        with closing(segments(self._path, self._track)) as parts:
            for segment in parts:
                self.clock.begin(demuxer := Demuxer(segment))
                if not self.tracks:
                    self.track, self.tracks = segment.track, segment.tracks
                self.usual_length_s = demuxer.usual_length_s
                decoder = decoder_of(segment.stream)
                pixel_aspect = float(segment.stream.sample_aspect_ratio or 1)
                for frame in self._decoded(demuxer, decoder):
                    t_s = self.clock.time(Stamp(frame.pts, frame.duration, frame.key_frame))
                    yield t_s, partial(display.show, frame, pixel_aspect)
                self.clock.end()
                self.damaged |= demuxer.cut_off
                corrupt_packets += demuxer.corrupt_packets
                joins = self.clock.jumps if demuxer.joinable else 0
        # A join breaks MPEG-TS's packet counter, so FFmpeg marks the whole packet before it.
        self.damaged |= corrupt_packets > joins

    def _decoded(self, demuxer: Demuxer, decoder: av.VideoCodecContext) -> Iterator[av.VideoFrame]:
        decoder.thread_type = "AUTO"
        may_skip, unwanted = marks_spare_frames(demuxer.container, decoder), Unwanted(self._slots)
        if may_skip:
            decoder.thread_count = THREADS_WHEN_SKIPPING
        # The last `None` drains the decoder.
        for packet in chain(demuxer.packets(), [None]):
            if may_skip and packet is not None:
                t_s = self.clock.expected(packet.pts)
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
