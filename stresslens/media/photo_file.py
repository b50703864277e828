"""Reads a photo or an animated image as a recording."""

import io
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageSequence

from stresslens.errors import NotAVideo, TooManyPixels
from stresslens.media.display import PictureBuilder
from stresslens.media.photo import MAX_PHOTO_PIXELS, DamagedImage, decode_image, open_image
from stresslens.media.picture import Picture, TimedPicture
from stresslens.media.video import MAX_VIDEO_PIXELS

# In the other formats, further images are pages, depth maps or previews.
ANIMATED = ("PNG", "WEBP", "AVIF")
# Browsers show a frame that asks for 10 ms or less for 100 ms.
TOO_SHORT_MS, DEFAULT_MS = 10, 100
JPEG_END = b"\xff\xd9"
MAX_TRUNCATED_BYTES = 200_000_000


class PhotoFile:
    """A photo lasts 0 s. The attributes are final once `frames` has ended."""

    def __init__(self, path: Path, format_name: str) -> None:
        self._path = path
        self._format = format_name
        self.duration_s = self.frame_length_s = 0.0
        self.damaged = False

    def frames(self) -> Generator[TimedPicture]:
        try:
            with (
                self._path.open("rb") as file,
                open_image(file, self._format, MAX_PHOTO_PIXELS) as image,
            ):
                if self._format in ANIMATED and getattr(image, "is_animated", False):
                    yield from self._animation(image)
                else:
                    yield 0.0, _already_built(decode_image(image, PictureBuilder()))
        except DamagedImage:
            self.damaged = True
            if not self.duration_s:
                yield 0.0, _already_built(self._decode_truncated())

    def _decode_truncated(self) -> Picture:
        """A JPEG that is cut off decodes as far as it goes, once it has an end marker."""
        if self._format == "JPEG":
            with self._path.open("rb") as file:
                ended = io.BytesIO(file.read(MAX_TRUNCATED_BYTES) + JPEG_END)
            with suppress(DamagedImage), open_image(ended, "JPEG", MAX_PHOTO_PIXELS) as image:
                return decode_image(image, PictureBuilder(), lenient=True)
        raise NotAVideo(
            f"The file is not a video or photo that can be read: it starts as {self._format}, "
            "but is damaged or cut off."
        )

    def _animation(self, image: Image.Image) -> Iterator[TimedPicture]:
        if image.width * image.height > MAX_VIDEO_PIXELS:
            raise TooManyPixels(f"An animation may have at most {MAX_VIDEO_PIXELS:,} pixels.")
        builder = PictureBuilder()
        # An APNG may start with an image that is only for viewers that cannot animate.
        first = int(image.info.get("default_image", False))
        for index, frame in enumerate(ImageSequence.Iterator(image)):
            if index < first:
                continue
            picture = decode_image(frame, builder)
            length_ms = frame.info.get("duration", 0)
            length_s = (length_ms if length_ms > TOO_SHORT_MS else DEFAULT_MS) / 1000
            self.frame_length_s = min(self.frame_length_s or length_s, length_s)
            t_s, self.duration_s = self.duration_s, self.duration_s + length_s
            yield t_s, _already_built(picture)


def _already_built(picture: Picture) -> Callable[[], Picture]:
    return lambda: picture
