"""Finding where joined MPEG-TS files change their video's stream id or codec.

PyAV knows only the streams and codecs that it met while opening a file, so each such stretch has to
be opened by itself. The tables are those of ISO/IEC 13818-1, section 2.4.4.
"""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path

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
