"""Opening an untrusted video file, judged by its content alone.

Finding where joined MPEG-TS files change their video's stream id or codec.

PyAV knows only the streams and codecs that it met while opening a file, so each such stretch has to
be opened by itself. The tables are those of ISO/IEC 13818-1, section 2.4.4.
"""

import io
import re
import zlib
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

from stresslens.errors import NoSuchTrack, NotAVideo, is_system_fault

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


PAT, PMT = 0, 2  # the table of programs, and the table of one program's streams
# MPEG-1, MPEG-2, MPEG-4, H.264, HEVC, VVC and VC-1.
VIDEO_TYPES = {0x01, 0x02, 0x10, 0x1B, 0x24, 0x33, 0xEA}
PACKET_BYTES = 188
CHUNK_BYTES = 4_000_000
# What follows the id of a table that fits in one packet: its length, number, version and "0 of 0".
TABLE = re.compile(rb"\xb0(?<=\0[\0\2]\xb0)([\x09-\xb4])..[\xc1-\xff]\0\0", re.DOTALL)
REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def layout_changes(path: Path) -> list[int]:
    """The byte offsets at which the list of programs, or a program's video streams, change."""
    changes = []
    known: dict[bytes, object] = {}
    for offset, table in _tables(path):
        key, layout = (b"", table[8:-4]) if table[0] == PAT else (table[3:5], _videos(table))
        if known.setdefault(key, layout) != layout:
            changes.append(offset)
            known = {key: layout}
    return changes


def _videos(table: bytes) -> set[bytes]:
    """The type and the id of each video stream in a program's table."""
    found, at = set(), 12 + (int.from_bytes(table[10:12]) & 0xFFF)
    while at + 5 <= len(table) - 4:
        if table[at] in VIDEO_TYPES:
            found.add(table[at : at + 3])
        at += 5 + (int.from_bytes(table[at + 3 : at + 5]) & 0xFFF)
    return found


def _tables(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each intact table, after its packet's offset. A join may be anywhere, so this searches."""
    with path.open("rb") as file:
        for start in range(0, path.stat().st_size, CHUNK_BYTES):
            file.seek(start)
            chunk = file.read(CHUNK_BYTES + PACKET_BYTES)
            for match in TABLE.finditer(chunk):
                at = match.start() - 1
                table = chunk[at : at + 3 + match[1][0]]
                # MPEG's checksum is zlib's with the bits in the other order.
                if zlib.crc32(table.translate(REVERSED_BITS)) == 0xFFFFFFFF:
                    yield start + max(chunk.rfind(b"\x47", 0, max(at - 4, 0)), 0), table
