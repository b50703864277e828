"""Chooses, among a file's video tracks, the one that shows a face best."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import av
import numpy as np

from stresslens.errors import NotAVideo, TooManyPixels
from stresslens.faces.extractor import FrameFaces
from stresslens.media.container import open_segments
from stresslens.media.demux import Packet
from stresslens.media.display import PictureBuilder
from stresslens.media.picture import Picture, scaling
from stresslens.media.recording import Frame
from stresslens.media.signatures import photo_format
from stresslens.media.video import open_decoder
from stresslens.schema import Box

# Later tracks are read only when they are asked for.
MAX_TRACKS = 16
SAMPLES = 6  # per track, evenly spaced
# Each sample is a pair of frames this far apart, which shows whether a face moves.
SPAN_FRAMES = 12
# At most this many frames are decoded on the way from a keyframe to a sample.
MAX_DECODED = 100
# A face whose grey levels (0 to 255) change by less than this on average is a still picture. Coarse
# encoding changed a still one by up to 0.65, and a calm man at a webcam by 0.98 or more. `Liveness`
# cannot be used here, because it needs seconds of a tracked face.
MIN_CHANGE = 0.8
# So weighted, a still face that fills a slide loses to a live one a tenth of its picture's height.
STILL_WEIGHT = 0.05
CROP_PX = 32


def choose_track(path: Path, extract: Callable[[Frame], FrameFaces]) -> int | None:
    """Return None if there is only one track, or no face. `extract` must keep no state."""
    if photo_format(path):
        return None
    with closing(open_segments(path)) as segments:
        tracks = next(segments).tracks
    if tracks == 1:
        return None
    scores = [_track_score(path, track, extract) for track in range(min(tracks, MAX_TRACKS))]
    return scores.index(max(scores)) if any(scores) else None


def _track_score(path: Path, track: int, extract: Callable[[Frame], FrameFaces]) -> float:
    """Sum the best face's share of the picture's shorter side over the samples."""
    score = 0.0
    # A track that cannot be read leaves the choice to the others.
    with suppress(NotAVideo, TooManyPixels):
        for before, picture in _sample_pairs(path, track):
            boxes = [face.box for face in extract(Frame(0, picture)).people.values()]
            score += max((_prominence(box, before, picture) for box in boxes), default=0)
    return score


def _prominence(box: Box, before: Picture, picture: Picture) -> float:
    left, top, width, height = box
    to_box = scaling(width / CROP_PX, height / CROP_PX)
    to_box[:2, 2] = left, top
    first, last = (each.grey(to_box, (CROP_PX, CROP_PX), 4) for each in (before, picture))
    moves = np.abs(first.astype(int) - last).mean() >= MIN_CHANGE
    return height / min(picture.size) * (1 if moves else STILL_WEIGHT)


def _sample_pairs(path: Path, track: int) -> Iterator[tuple[Picture, Picture]]:
    """Yield pairs of nearby pictures. It counts packets, as seeking and headers are unreliable."""
    with closing(open_segments(path, track)) as segments:
        count = sum(1 for demuxer in segments for _ in demuxer.packets())
    ends = deque(sorted({count * (sample + 1) // SAMPLES for sample in range(SAMPLES)} - {0}))
    builder, packets_read = PictureBuilder(), 0
    with closing(open_segments(path, track)) as segments:
        for demuxer in segments:
            decoder, aspect = open_decoder(demuxer.stream), demuxer.pixel_aspect
            waiting: list[Packet | None] = []
            for packet in demuxer.packets():
                if not ends:
                    return
                packets_read += 1
                if packet.is_keyframe and packets_read < ends[0] - SPAN_FRAMES:
                    waiting.clear()
                if len(waiting) < SAMPLES * MAX_DECODED:
                    waiting.append(packet)
                if packets_read == ends[0]:
                    ends.popleft()
                    frames = _last_frames(decoder, waiting[:MAX_DECODED] + [None] * (not ends))
                    del waiting[:MAX_DECODED]
                    if frames:
                        before = builder.from_frame(frames[0], aspect)
                        yield before, builder.from_frame(frames[-1], aspect)


def _last_frames(
    decoder: av.VideoCodecContext, packets: list["Packet | None"]
) -> deque[av.VideoFrame]:
    # A decoder holds a few frames back, so the first that come out belong to the sample before.
    frames: deque[av.VideoFrame] = deque(maxlen=SPAN_FRAMES - 3)
    for packet in packets:
        with suppress(av.FFmpegError):
            frames.extend(decoder.decode(packet))
    return frames
