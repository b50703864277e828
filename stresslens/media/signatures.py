"""Telling a photo from a video by its first bytes, so that a video need not load Pillow."""

import re
from pathlib import Path

JPEG = b"\xff\xd8\xff"
# The groups have Pillow's names for the formats.
PHOTOS = re.compile(
    rb"(?P<JPEG>\xff\xd8\xff)|(?P<PNG>\x89PNG)|(?P<WEBP>RIFF.{4}WEBP)|(?P<BMP>BM)"
    rb"|(?P<TIFF>II[*+]\0|MM\0[*+])"
    rb"|(?P<AVIF>.{4}ftyp(?:avi[fs]|mif1(?:.{4}){1,6}avif))|(?P<HEIF>.{4}ftyp(?:hei[cxms]|mif1))",
    re.DOTALL,
)
SIGNATURE_BYTES = 40


def image_format(data: bytes) -> str | None:
    match = PHOTOS.match(data)
    return match.lastgroup if match else None


def photo_format(path: Path) -> str | None:
    """The format of a photo or an animated image, and None for any other file."""
    with path.open("rb") as file:
        name = image_format(file.read(SIGNATURE_BYTES))
    if name == "JPEG":
        from stresslens.media.mjpeg import is_motion_jpeg

        return None if is_motion_jpeg(path) else name
    return name
