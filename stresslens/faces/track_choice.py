"""Choosing, among a file's video tracks, the one that shows a face best."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import av
import numpy as np

from stresslens.errors import NotAVideo, TooManyPixels
from stresslens.faces.extractor import FrameFaces
from stresslens.media.container import segments
from stresslens.media.demux import Demuxer, Packet
from stresslens.media.display import Display
from stresslens.media.picture import Picture
from stresslens.media.recording import Frame
from stresslens.media.signatures import photo_format
from stresslens.media.video import decoder_of
from stresslens.schema import Box

# Later tracks are read only when they are asked for.
MAX_TRACKS = 16
MOMENTS = 6
# At each moment, two frames this far apart show whether a face moves.
SPAN_FRAMES = 12
# The most that is decoded on the way from a keyframe to a moment.
MAX_DECODED = 100
# The mean change, of 255, below which a face is a still picture. Coarse encoding changed
# a still one by up to 0.65, and a calm man at a webcam changed by 0.98 or more.
MIN_CHANGE = 0.8
# So a still face that fills a slide loses to a live one that is a tenth of its picture's height.
STILL_WEIGHT = 0.05
CROP_PX = 32


def choose_track(path: Path, observe: Callable[[Frame], FrameFaces]) -> int | None:
    """None if there is only one track, or no face. `observe` must keep nothing between frames."""
    if photo_format(path):
        return None
    with closing(segments(path)) as parts:
        tracks = next(parts).tracks
    if tracks == 1:
        return None
    scores = [_score(path, track, observe) for track in range(min(tracks, MAX_TRACKS))]
    return scores.index(max(scores)) if any(scores) else None


def _score(path: Path, track: int, observe: Callable[[Frame], FrameFaces]) -> float:
    """The best face's share of the picture's shorter side, summed over the moments."""
    score = 0.0
    # A track that cannot be read leaves the choice to the others.
    with suppress(NotAVideo, TooManyPixels):
        for before, picture in _moments(path, track):
            boxes = [face.box for face in observe(Frame(0, picture)).people.values()]
            score += max((_prominence(box, before, picture) for box in boxes), default=0)
    return score


def _prominence(box: Box, before: Picture, picture: Picture) -> float:
    left, top, width, height = box
    to_box = np.array(
        [[width / CROP_PX, 0, left], [0, height / CROP_PX, top], [0, 0, 1]], np.float32
    )
    first, last = (each.grey(to_box, (CROP_PX, CROP_PX), 4) for each in (before, picture))
    moves = np.abs(first.astype(int) - last).mean() >= MIN_CHANGE
    return height / min(picture.size) * (1 if moves else STILL_WEIGHT)


def _moments(path: Path, track: int) -> Iterator[tuple[Picture, Picture]]:
    """Pairs of nearby pictures. It counts packets, as seeking and headers cannot be trusted."""
    with closing(segments(path, track)) as parts:
        count = sum(1 for segment in parts for _ in Demuxer(segment).packets())
    ends = deque(sorted({count * (moment + 1) // MOMENTS for moment in range(MOMENTS)} - {0}))
    display, seen = Display(), 0
    with closing(segments(path, track)) as parts:
        for segment in parts:
            decoder = decoder_of(segment.stream)
            pixel_aspect = float(segment.stream.sample_aspect_ratio or 1)
            waiting: list[Packet | None] = []
            for packet in Demuxer(segment).packets():
                if not ends:
                    return
                seen += 1
                if packet.is_keyframe and seen < ends[0] - SPAN_FRAMES:
                    waiting.clear()
                if len(waiting) < MOMENTS * MAX_DECODED:
                    waiting.append(packet)
                if seen == ends[0]:
                    ends.popleft()
                    frames = _last_frames(decoder, waiting[:MAX_DECODED] + [None] * (not ends))
                    del waiting[:MAX_DECODED]
                    if frames:
                        yield (
                            display.show(frames[0], pixel_aspect),
                            display.show(frames[-1], pixel_aspect),
                        )


def _last_frames(
    decoder: av.VideoCodecContext, packets: list["Packet | None"]
) -> deque[av.VideoFrame]:
    # A decoder holds a few frames back, so the first that come out belong to the moment before.
    frames: deque[av.VideoFrame] = deque(maxlen=SPAN_FRAMES - 3)
    for packet in packets:
        with suppress(av.FFmpegError):
            frames.extend(decoder.decode(packet))
    return frames
