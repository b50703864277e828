"""Decoding an ordinary JPEG's pixels, once Pillow has read its header.

FFmpeg gives the planes as they are stored. Pillow enlarges and interleaves them, and with undoing
that it takes 1.5 times as long on a webcam's frame, and 2.5 times on a 12-megapixel photo.
"""

import av
from PIL.JpegImagePlugin import JpegImageFile

# The first channel's sampling across and down in 4:4:4, 4:2:2 and 4:2:0.
SAMPLINGS = ((1, 1), (2, 1), (2, 2))
# FFmpeg counts a picture's pixels after padding its rows.
PADDING_PX = 64
# Appended clips need not be read. No JPEG is larger than this.
MAX_BYTES_PER_PIXEL, MAX_HEADER_BYTES = 8, 32_000_000


def is_ordinary(image: JpegImageFile) -> bool:
    """Whether it stores Y'CbCr in a usual layout, and not grey, RGB or CMYK."""
    if image.mode != "RGB" or len(image.layer) != 3 or image.info.get("adobe_transform") == 0:
        return False
    luma, *chroma = (layer[1:3] for layer in image.layer)
    names = bytes(layer[0] for layer in image.layer)
    return names != b"RGB" and luma in SAMPLINGS and chroma == [(1, 1), (1, 1)]


def decode_jpeg(image: JpegImageFile) -> av.VideoFrame:
    """Raises if the data is damaged or cut off."""
    pixels = (image.width + PADDING_PX) * (image.height + PADDING_PX)
    # A decoder of its own, so that a broken image leaves nothing behind for the next.
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.thread_count = 1
    decoder.options = {"max_pixels": str(pixels), "err_detect": "explode"}
    assert image.fp
    image.fp.seek(0)
    data = image.fp.read(MAX_HEADER_BYTES + MAX_BYTES_PER_PIXEL * pixels)
    frame, *_ = decoder.decode(av.Packet(data))
    return frame
