"""Opening an untrusted video file, judged by its content alone."""

import io
import re
from collections.abc import Generator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

from workers.errors import NoSuchTrack, NotAVideo, is_system_fault
from workers.ingest.mpegts import layout_changes

VIDEO_FORMATS = (
    *("mov", "matroska", "avi", "flv", "mpegts", "mpeg", "asf", "ogg", "mxf", "dv"),
    *("gif", "ivf", "yuv4mpegpipe", "h264", "hevc", "mjpeg", "m4v", "mpegvideo"),
)
# Opened only to tell the user that they hold no picture.
SOUND_FORMATS = ("mp3", "wav", "flac", "aac", "aiff")
# Playlists and concat scripts would have FFmpeg open other files or addresses. Neither their
# formats nor any protocol is allowed: the one file comes in as a Python object.
OPTIONS = {
    "format_whitelist": ",".join(VIDEO_FORMATS + SOUND_FORMATS),
    "protocol_whitelist": "none",
}
# Raw, or as an IP camera sends it. Left to itself, FFmpeg takes the first for one photo, and the
# second's last boundary for damage. Its raw reader steps over the text between the images.
MJPEG = re.compile(rb"\xff\xd8\xff|\s*(--|HTTP/).*content-type: *image/jpeg", re.DOTALL | re.I)
HEAD_BYTES = 1024


@dataclass(frozen=True)
class Segment:
    """An open stretch of a file that one decoder can read, and the video track chosen in it."""

    container: InputContainer
    stream: av.VideoStream
    track: int
    tracks: int


def check_track(track: int | None, tracks: int) -> None:
    if track is not None and track >= tracks:
        known = "only track 0" if tracks == 1 else f"tracks 0 to {tracks - 1}"
        raise NoSuchTrack(f"There is no video track {track}: the file has {known}.")


def segments(path: Path, track: int | None = None) -> Generator[Segment]:
    """Most files are one segment. With no `track`, FFmpeg chooses. Raises if there is no video."""
    found, holds = False, "no picture"
    for container in _containers(path):
        streams = [
            each
            for each in container.streams.video
            if Disposition.attached_pic not in each.disposition
        ]
        if not streams:
            holds = "only sound" if container.streams.audio else holds
            continue
        if not found:
            check_track(track, len(streams))
        if track is None:
            best = container.streams.best("video")
            track = next((index for index, each in enumerate(streams) if each is best), 0)
        found = True
        # A later segment may have fewer tracks than the first.
        yield Segment(container, streams[min(track, len(streams) - 1)], track, len(streams))
    if not found:
        raise NotAVideo(f"The file is not a video: it holds {holds}.")


def _containers(path: Path) -> Generator[InputContainer]:
    with path.open("rb") as file:
        if not (head := file.read(HEAD_BYTES)):
            raise NotAVideo("The file is empty, so it is not a video.")
        size = file.seek(0, io.SEEK_END)
        with _open(_ByteRange(file, 0, size), "mjpeg" if MJPEG.match(head) else None) as whole:
            changes = layout_changes(path) if whole.format.name == "mpegts" else []
            if not changes:
                yield whole
                return
        for start, end in pairwise([0, *changes, size]):
            try:
                container = _open(_ByteRange(file, start, end), "mpegts")
            except NotAVideo:  # Less than a packet lies between two changes.
                continue
            with container:
                yield container


def _open(file: "_ByteRange", format_name: str | None) -> InputContainer:
    try:
        return av.open(file, "r", format_name, options=OPTIONS, metadata_errors="replace")
    except (av.FFmpegError, OSError) as error:
        if is_system_fault(error):
            raise
        raise NotAVideo(
            "The file is not a video or photo in a known format, or was cut off before its "
            "index. MP4, MOV, WebM, MKV, AVI, JPEG, PNG and HEIC all work."
        ) from error


class _ByteRange:
    """A part of a file, as a file. It has no name, from which FFmpeg would take hints."""

    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self._file = file
        self._start, self._size = start, end - start
        self._position = 0

    def read(self, count: int) -> bytes:
        if not 0 <= self._position < self._size:
            return b""
        self._file.seek(self._start + self._position)
        data = self._file.read(min(count, self._size - self._position))
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position
