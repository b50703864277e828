"""Reading a file's packets without decoding them, so that a limit is met at once."""

from collections.abc import Iterator
from contextlib import closing
from heapq import heappop, heappush
from pathlib import Path

from stresslens.errors import TooLong, TooManyFrames
from stresslens.media.clock import Clock, Stamp
from stresslens.media.container import segments
from stresslens.media.demux import Demuxer, Packet
from stresslens.media.frame_skip import DISORDER, ROUNDING_S
from stresslens.media.signatures import photo_format

# Faces, or frames with none, that one analysis reports: an hour at 60 fps, in about 0.7 GB.
MAX_ANALYSED = 250_000
# In the file, analysed or not: four hours at 120 fps.
MAX_STORED = 2_000_000


def check_duration(t_s: float, max_duration_s: float) -> None:
    if t_s > max_duration_s:
        raise TooLong(f"The video is longer than {max_duration_s / 60:g} minutes.")


def check_end(end_s: float, usual_length_s: float, max_duration_s: float) -> None:
    """The last frame may start at the limit, but may not linger beyond it."""
    check_duration(end_s - usual_length_s - ROUNDING_S, max_duration_s)


def check_analysed(count: float) -> None:
    if count > MAX_ANALYSED:
        raise TooManyFrames(f"That is over {MAX_ANALYSED:,} frames or faces. Use a lower 'fps'.")


def probe(path: Path, fps: float, max_duration_s: float, track: int | None = None) -> float:
    """The time of the last frame, whatever the header says. Raises if it is past a limit.

    An animated image gives 0, as only decoding it tells its length.
    """
    if photo_format(path):
        return 0.0
    clock, count = Clock(), 0
    with closing(segments(path, track)) as parts:
        for segment in parts:
            clock.begin(demuxer := Demuxer(segment))
            for stamp in _in_display_order(demuxer.packets()):
                if count >= MAX_STORED:
                    raise TooManyFrames(f"The video has over {MAX_STORED:,} frames.")
                check_duration(clock.time(stamp), max_duration_s)
                check_analysed(min(count, clock.latest_s * fps))
                count += 1
            clock.end()
            check_end(clock.duration_s, demuxer.usual_length_s, max_duration_s)
    return clock.latest_s


def _in_display_order(packets: Iterator[Packet]) -> Iterator[Stamp]:
    """The stamps of the frames that a decoder would give."""
    waiting: list[tuple[int, Stamp]] = []
    shown_pts = None
    for packet in packets:
        if packet.is_discard:
            continue
        stamp = Stamp(packet.pts, packet.duration or 0, packet.is_keyframe)
        restarted = stamp.pts is not None and shown_pts is not None and stamp.pts < shown_pts
        if stamp.pts is None or stamp.keyframe or restarted:
            yield from (each for _, each in sorted(waiting))
            waiting, shown_pts = [], None
        if stamp.pts is None:
            yield stamp
            continue
        heappush(waiting, (stamp.pts, stamp))
        if len(waiting) > DISORDER:
            shown_pts, first = heappop(waiting)
            yield first
    yield from (each for _, each in sorted(waiting))
