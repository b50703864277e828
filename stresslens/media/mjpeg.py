"""Telling raw MJPEG from a JPEG photo that has other images appended."""

import io
from pathlib import Path

from PIL.JpegImagePlugin import JpegImageFile

from stresslens.media.signatures import JPEG

# A second image of the same size may be a depth map, or the other half of a stereo pair.
MIN_FRAMES = 3
# Room for that many frames of any camera.
HEAD_BYTES = 24_000_000


def is_motion_jpeg(path: Path) -> bool:
    """Whether it starts with several images of one kind, and the first does not list the others."""
    with path.open("rb") as file:
        data = file.read(HEAD_BYTES)
    reader, start, kinds = io.BytesIO(data), 0, set()
    for _ in range(MIN_FRAMES):
        try:
            reader.seek(start)
            # This reads the header alone, and so steps over any thumbnail in it.
            image = JpegImageFile(reader)
        except (OSError, SyntaxError, ValueError):
            return False
        if "mp" in image.info or b"Container" in image.info.get("xmp", b""):
            return False
        kinds.add((image.size, image.mode))
        start = data.find(JPEG, reader.tell())
    return len(kinds) == 1
