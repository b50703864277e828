"""Tells a photo from a video by its first bytes, so that a video need not load Pillow."""

import io
import re
from pathlib import Path

JPEG_START = b"\xff\xd8\xff"
# The groups have Pillow's names for the formats.
PHOTOS = re.compile(
    rb"(?P<JPEG>\xff\xd8\xff)|(?P<PNG>\x89PNG)|(?P<WEBP>RIFF.{4}WEBP)|(?P<BMP>BM)"
    rb"|(?P<TIFF>II[*+]\0|MM\0[*+])"
    rb"|(?P<AVIF>.{4}ftyp(?:avi[fs]|mif1(?:.{4}){1,6}avif))|(?P<HEIF>.{4}ftyp(?:hei[cxms]|mif1))",
    re.DOTALL,
)
SIGNATURE_BYTES = 40

# Two are too few: a photo's second image may be a depth map, or the other half of a stereo pair.
MJPEG_MIN_FRAMES = 3
# This is enough to hold that many frames from any camera.
MJPEG_HEAD_BYTES = 24_000_000


def image_format(data: bytes) -> str | None:
    match = PHOTOS.match(data)
    return match.lastgroup if match else None


def photo_format(path: Path) -> str | None:
    """Return the format of a photo or an animated image, and None for any other file."""
    with path.open("rb") as file:
        name = image_format(file.read(SIGNATURE_BYTES))
    return None if name == "JPEG" and _is_motion_jpeg(path) else name


def _is_motion_jpeg(path: Path) -> bool:
    """Whether the file is raw MJPEG, as opposed to a JPEG photo with other images appended.

    MJPEG starts with several images of one size and mode, and the first does not list the others.
    """
    from PIL.JpegImagePlugin import JpegImageFile

    with path.open("rb") as file:
        data = file.read(MJPEG_HEAD_BYTES)
    reader, start, kinds = io.BytesIO(data), 0, set()
    for _ in range(MJPEG_MIN_FRAMES):
        try:
            reader.seek(start)
            # This reads the header alone, and so steps over any thumbnail in it.
            image = JpegImageFile(reader)
        except (OSError, SyntaxError, ValueError):
            return False
        if "mp" in image.info or b"Container" in image.info.get("xmp", b""):
            return False
        kinds.add((image.size, image.mode))
        start = data.find(JPEG_START, reader.tell())
    return len(kinds) == 1
