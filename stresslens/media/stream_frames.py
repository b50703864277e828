"""Decodes a stream's frames, each of which is a whole image file."""

import io

import numpy as np
from PIL import Image

from stresslens.errors import BadFrame, TooManyPixels
from stresslens.media.display import PictureBuilder
from stresslens.media.photo import DamagedImage, decode_image, open_image
from stresslens.media.picture import Picture
from stresslens.media.signatures import image_format
from stresslens_models.arrays import Pixels

MAX_PIXELS = 4096 * 2160
# Frames are decoded in the server's own process, so only the formats that browsers write are read.
FORMATS = ("JPEG", "PNG", "WEBP")
# Each scan of a progressive JPEG is a pass over the whole picture. Encoders write about ten.
MAX_SCANS = 100
START_OF_SCAN = b"\xff\xda"


class FrameDecoder:
    def __init__(self) -> None:
        self._builder = PictureBuilder()

    def decode(self, data: bytes | Pixels) -> Picture:
        """Take a whole image file, or RGB pixels, which give what their PNG would."""
        if not isinstance(data, bytes):
            return decode_image(_from_pixels(np.asarray(data)), self._builder)
        format_name = image_format(data)
        if format_name is None or format_name not in FORMATS:
            raise BadFrame("A frame must be one JPEG, PNG or WebP image.")
        try:
            with open_image(io.BytesIO(data), format_name, MAX_PIXELS) as image:
                if image.info.get("progressive") and data.count(START_OF_SCAN) > MAX_SCANS:
                    raise BadFrame(f"A progressive JPEG may have at most {MAX_SCANS} scans.")
                return decode_image(image, self._builder)
        except DamagedImage as error:
            raise BadFrame("The image is damaged or cut off.") from error


def _from_pixels(pixels: Pixels) -> Image.Image:
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
        found = f"{pixels.dtype} {pixels.shape}"
        raise BadFrame(f"A frame must be RGB, as uint8 (height, width, 3), and not {found}.")
    if pixels.size > 3 * MAX_PIXELS:
        raise TooManyPixels(f"The picture may have at most {MAX_PIXELS:,} pixels.")
    return Image.fromarray(pixels)
