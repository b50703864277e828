"""Opens an untrusted video file, judging it by its content alone.

MPEG-TS files that were joined end to end may change their video's stream id or codec. PyAV knows
only the streams and codecs that it met while opening a file, so we split such a file into segments
and open each one. The tables that reveal a change are those of ISO/IEC 13818-1, section 2.4.4.
"""

import io
import re
import zlib
from collections.abc import Generator, Iterator
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

from stresslens.errors import BadField, NotAVideo, is_system_fault
from stresslens.media.demux import Demuxer

VIDEO_FORMATS = (
    *("mov", "matroska", "avi", "flv", "mpegts", "mpeg", "asf", "ogg", "mxf", "dv"),
    *("gif", "ivf", "yuv4mpegpipe", "h264", "hevc", "mjpeg", "m4v", "mpegvideo"),
)
# These are opened only so that we can tell the user that they hold no picture.
SOUND_FORMATS = ("mp3", "wav", "flac", "aac", "aiff")
# Playlists and concat scripts would have FFmpeg open other files or addresses. Neither their
# formats nor any protocol is allowed: the one file comes in as a Python object.
OPTIONS = {
    "format_whitelist": ",".join(VIDEO_FORMATS + SOUND_FORMATS),
    "protocol_whitelist": "none",
}
# This matches MJPEG, raw or as an IP camera sends it. Left to itself, FFmpeg takes the raw kind for
# one photo, and a camera's last boundary for damage. Its raw MJPEG reader reads both, because it
# steps over the text between the images.
MJPEG = re.compile(rb"\xff\xd8\xff|\s*(--|HTTP/).*content-type: *image/jpeg", re.DOTALL | re.I)
HEAD_BYTES = 1024

PAT = 0  # the id of the table of programs; the other tables each list one program's streams
# These are the stream types of MPEG-1, MPEG-2, MPEG-4, H.264, HEVC, VVC and VC-1.
VIDEO_TYPES = {0x01, 0x02, 0x10, 0x1B, 0x24, 0x33, 0xEA}
PACKET_BYTES = 188
CHUNK_BYTES = 4_000_000
# This matches the header of a table that fits in one packet: length, number, version, "0 of 0".
TABLE = re.compile(rb"\xb0(?<=\0[\0\2]\xb0)([\x09-\xb4])..[\xc1-\xff]\0\0", re.DOTALL)
REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def check_track(track: int | None, tracks: int) -> None:
    if track is not None and track >= tracks:
        known = "only track 0" if tracks == 1 else f"tracks 0 to {tracks - 1}"
        raise BadField(f"There is no video track {track}: the file has {known}.")


def open_segments(path: Path, track: int | None = None) -> Generator[Demuxer]:
    """Yield a demuxer for each segment; most files have one. With no `track`, FFmpeg chooses."""
    found, holds = False, "no picture"
    for container in _open_containers(path):
        videos = container.streams.video
        streams = [each for each in videos if Disposition.attached_pic not in each.disposition]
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
        yield Demuxer(container, streams[min(track, len(streams) - 1)], track, len(streams))
    if not found:
        raise NotAVideo(f"The file is not a video: it holds {holds}.")


def find_joins(path: Path) -> list[int]:
    """Return the byte offsets where the list of programs, or a program's video streams, change."""
    joins = []
    known: dict[bytes, object] = {}
    for offset, table in _find_tables(path):
        key, layout = (b"", table[8:-4]) if table[0] == PAT else (table[3:5], _video_streams(table))
        if known.setdefault(key, layout) != layout:
            joins.append(offset)
            known = {key: layout}
    return joins


def _open_containers(path: Path) -> Generator[InputContainer]:
    with path.open("rb") as file:
        if not (head := file.read(HEAD_BYTES)):
            raise NotAVideo("The file is empty, so it is not a video.")
        size = file.seek(0, io.SEEK_END)
        with _open(_ByteRange(file, 0, size), "mjpeg" if MJPEG.match(head) else None) as whole:
            joins = find_joins(path) if whole.format.name == "mpegts" else []
            if not joins:
                yield whole
                return
        for start, end in pairwise([0, *joins, size]):
            try:
                container = _open(_ByteRange(file, start, end), "mpegts")
            except NotAVideo:  # Less than a packet lies between two joins.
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
    """A part of a file that reads like a whole one. It has no name that could mislead FFmpeg."""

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


def _video_streams(table: bytes) -> set[bytes]:
    """Return the type and the id of each video stream in a program's table."""
    found, at = set(), 12 + (int.from_bytes(table[10:12]) & 0xFFF)
    while at + 5 <= len(table) - 4:
        if table[at] in VIDEO_TYPES:
            found.add(table[at : at + 3])
        at += 5 + (int.from_bytes(table[at + 3 : at + 5]) & 0xFFF)
    return found


def _find_tables(path: Path) -> Iterator[tuple[int, bytes]]:
    """Yield each intact table with its packet's offset. A join may be at any byte, so we search."""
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
