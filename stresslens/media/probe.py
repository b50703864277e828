"""Reads a file's packets without decoding them, so that a file past a limit is refused at once."""

from collections.abc import Iterator
from contextlib import closing
from heapq import heappop, heappush
from pathlib import Path

from stresslens.errors import TooLong, TooManyFrames
from stresslens.media.container import open_segments
from stresslens.media.demux import Clock, Packet, Timing
from stresslens.media.frame_skip import MAX_REORDERED_FRAMES, ROUNDING_S
from stresslens.media.signatures import photo_format

# One analysis reports at most this many faces and faceless frames: an hour at 60 fps, or 0.7 GB.
MAX_ANALYSED_FACES = 250_000
# A file may hold this many frames, whether or not they are analysed: four hours at 120 fps.
MAX_VIDEO_FRAMES = 2_000_000


def check_duration(t_s: float, max_duration_s: float) -> None:
    if t_s > max_duration_s:
        raise TooLong(f"The video is longer than {max_duration_s / 60:g} minutes.")


def check_end(end_s: float, frame_length_s: float, max_duration_s: float) -> None:
    """The last frame may start at the limit, but may not linger beyond it."""
    check_duration(end_s - frame_length_s - ROUNDING_S, max_duration_s)


def probe(path: Path, fps: float, max_duration_s: float, track: int | None = None) -> float:
    """Return the time of the last frame, whatever the header says, or raise if past a limit.

    An animated image gives 0, as only decoding it tells its length.
    """
    if photo_format(path):
        return 0.0
    clock, count = Clock(), 0
    with closing(open_segments(path, track)) as segments:
        for demuxer in segments:
            clock.start_segment(demuxer)
            for timing in _in_display_order(demuxer.packets()):
                if count >= MAX_VIDEO_FRAMES:
                    raise TooManyFrames(f"The video has over {MAX_VIDEO_FRAMES:,} frames.")
                check_duration(clock.advance(timing), max_duration_s)
                if min(count, clock.latest_s * fps) > MAX_ANALYSED_FACES:
                    raise TooManyFrames(
                        f"That is over {MAX_ANALYSED_FACES:,} frames or faces. Use a lower 'fps'."
                    )
                count += 1
            clock.end_segment()
            check_end(clock.duration_s, demuxer.frame_length_s, max_duration_s)
    return clock.latest_s


def _in_display_order(packets: Iterator[Packet]) -> Iterator[Timing]:
    """Yield the timings of the frames that a decoder would give, in the same order."""
    waiting: list[tuple[int, Timing]] = []
    shown_pts = None
    for packet in packets:
        if packet.is_discard:
            continue
        timing = Timing(packet.pts, packet.duration or 0, packet.is_keyframe)
        restarted = timing.pts is not None and shown_pts is not None and timing.pts < shown_pts
        if timing.pts is None or timing.keyframe or restarted:
            yield from (each for _, each in sorted(waiting))
            waiting, shown_pts = [], None
        if timing.pts is None:
            yield timing
            continue
        heappush(waiting, (timing.pts, timing))
        if len(waiting) > MAX_REORDERED_FRAMES:
            shown_pts, first = heappop(waiting)
            yield first
    yield from (each for _, each in sorted(waiting))
