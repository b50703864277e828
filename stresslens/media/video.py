"""Decodes one track of a video file."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

import av

from stresslens.errors import NotAVideo, TooManyPixels
from stresslens.media.container import open_segments
from stresslens.media.demux import Clock, Demuxer, Timing
from stresslens.media.display import PictureBuilder
from stresslens.media.frame_skip import FrameSkipper, FrameSlots, supports_frame_skipping
from stresslens.media.picture import TimedPicture

# This leaves room for 8K video.
MAX_VIDEO_PIXELS = 40_000_000
# FFmpeg would use one more thread than there are cores. A skipped frame takes a thread's turn too,
# so with that few the cores stand idle. FFmpeg's own upper limit is 16.
THREADS_WHEN_SKIPPING = min(3 * (os.cpu_count() or 1), 16)


def open_decoder(stream: av.VideoStream) -> av.VideoCodecContext:
    if stream.codec_context is None:
        raise NotAVideo("The file's video is in a codec that cannot be decoded.")
    if stream.width * stream.height > MAX_VIDEO_PIXELS:
        raise TooManyPixels(f"The picture may have at most {MAX_VIDEO_PIXELS:,} pixels.")
    # The decoder enforces the limit too, in case the header lies.
    stream.codec_context.options = {"max_pixels": str(MAX_VIDEO_PIXELS)}
    return stream.codec_context


class VideoFile:
    """One track of a video file. Its attributes are final once `frames` has ended."""

    def __init__(self, path: Path, track: int | None, slots: FrameSlots) -> None:
        self._path = path
        self._track = track
        self._slots = slots
        self.clock = Clock()
        self.track, self.tracks = 0, 0
        self.duration_s = self.frame_length_s = 0.0
        self.damaged = False

    def frames(self) -> Generator[TimedPicture]:
        """Yield every frame, except those that will not be analysed and need not be decoded."""
        builder, corrupt_packets, joins = PictureBuilder(), 0, 0
        with closing(open_segments(self._path, self._track)) as segments:
            for demuxer in segments:
                self.clock.start_segment(demuxer)
                if not self.tracks:
                    self.track, self.tracks = demuxer.track, demuxer.tracks
                self.frame_length_s = demuxer.frame_length_s
                for frame in self._decode(demuxer):
                    t_s = self.clock.advance(Timing(frame.pts, frame.duration, frame.key_frame))
                    yield t_s, partial(builder.from_frame, frame, demuxer.pixel_aspect)
                self.clock.end_segment()
                self.damaged |= demuxer.truncated
                corrupt_packets += demuxer.corrupt_packets
                joins = self.clock.jumps if demuxer.joinable else 0
        # A join breaks MPEG-TS's packet counter, so FFmpeg marks the whole packet before it.
        self.damaged |= corrupt_packets > joins
        self.duration_s = self.clock.duration_s

    def _decode(self, demuxer: Demuxer) -> Iterator[av.VideoFrame]:
        decoder, skipper = open_decoder(demuxer.stream), FrameSkipper(self._slots)
        decoder.thread_type = "AUTO"
        if may_skip := supports_frame_skipping(demuxer.container, decoder):
            decoder.thread_count = THREADS_WHEN_SKIPPING
        # The last `None` drains the decoder.
        for packet in chain(demuxer.packets(), [None]):
            if may_skip and packet is not None:
                t_s = self.clock.expected_time_s(packet.pts)
                skip = t_s is not None and skipper.can_skip(t_s)
                decoder.skip_frame = "NONREF" if skip else "DEFAULT"
            try:
                frames = decoder.decode(packet)
            except av.error.MemoryError:
                raise
            except av.FFmpegError:
                self.damaged = True
                continue
            self.damaged |= any(frame.is_corrupt for frame in frames)
            yield from frames
