"""Decodes a photo, whether it is a file or a stream's frame.

Pillow reads every header, but FFmpeg decodes an ordinary JPEG, because it gives the planes as they
are stored. Pillow enlarges and interleaves them, and with undoing that it takes 1.5 times as long
on a webcam's frame, and 2.5 times on a 12-megapixel photo.

An ICC colour profile is converted to sRGB. A profile that cannot be used is ignored.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import BinaryIO

import av
import numpy as np
from PIL import ExifTags, Image, ImageCms
from PIL.JpegImagePlugin import JpegImageFile

from stresslens.errors import BadFrame, StressLensError, TooManyPixels, is_system_fault
from stresslens.media.display import UPRIGHT, Orientation, PictureBuilder
from stresslens.media.picture import Picture
from stresslens.media.signatures import image_format
from stresslens_models.arrays import Pixels

# This leaves room for a 108-megapixel phone photo.
MAX_PHOTO_PIXELS = 120_000_000
EXIF_ORIENTATIONS: dict[int, Orientation] = {
    2: (-1, 0, 0, 1),
    3: (-1, 0, 0, -1),
    4: (1, 0, 0, -1),
    5: (0, 1, 1, 0),
    6: (0, -1, 1, 0),
    7: (0, -1, -1, 0),
    8: (0, 1, -1, 0),
}

# These are the first channel's sampling factors, across and down, in 4:4:4, 4:2:2 and 4:2:0.
LUMA_SAMPLINGS = ((1, 1), (2, 1), (2, 2))
# FFmpeg counts a picture's pixels after padding its rows.
PADDING_PX = 64
# No JPEG is larger than this, so a clip that is appended to one need not be read.
MAX_BYTES_PER_PIXEL, MAX_HEADER_BYTES = 8, 32_000_000

# A profile that moves none of these colours by more than rounding does is a copy of sRGB.
TEST_COLOURS = np.array([list(product((0, 40, 128, 200, 255), repeat=3))], np.uint8)
ROUNDING_ERROR = 2

MAX_FRAME_PIXELS = 4096 * 2160
# Frames are decoded in the server's own process, so only the formats that browsers write are read.
FRAME_FORMATS = ("JPEG", "PNG", "WEBP")
# Each scan of a progressive JPEG is a pass over the whole picture. Encoders write about ten.
MAX_SCANS = 100
START_OF_SCAN = b"\xff\xda"


class DamagedImage(Exception):
    """An image could not be opened or decoded."""


@contextmanager
def open_image(file: BinaryIO, format_name: str, max_pixels: int) -> Iterator[Image.Image]:
    """Open the image without decoding it. A failure to open or decode it raises `DamagedImage`."""
    too_many = TooManyPixels(f"The picture may have at most {max_pixels:,} pixels.")
    if format_name == "HEIF":
        from pi_heif import register_heif_opener

        register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    try:
        with Image.open(file, formats=[format_name]) as image:
            if image.width * image.height > max_pixels:
                raise too_many
            yield image
    except Image.DecompressionBombError as error:
        raise too_many from error
    except StressLensError:
        raise
    except Exception as error:  # Pillow's parsers raise errors of a dozen kinds on damaged data.
        if is_system_fault(error):
            raise
        raise DamagedImage from error


def decode_image(image: Image.Image, builder: PictureBuilder, *, lenient: bool = False) -> Picture:
    """Decode the image's current frame. A `lenient` decoder steps over damage in a JPEG."""
    profile = image.info.get("icc_profile")
    profile = profile if isinstance(profile, bytes) else None
    if isinstance(image, JpegImageFile) and _is_ordinary(image) and not lenient:
        frame = _decode_jpeg(image)
    else:
        image.load()
        frame = _to_video_frame(_opaque(_eight_bit(image)), profile)
        # HEIF names its HDR curve as video does.
        coding = image.info.get("nclx_profile", {})
        frame.color_trc = coding.get("transfer_characteristics", frame.color_trc)
    planes, converter = builder.planes_of(frame)
    # An RGB profile is applied to each crop, as a whole photo would take far longer.
    if profile and converter.tone_table is None:
        converter = replace(converter, to_srgb=_srgb_conversion(profile))
    # The tag is read only after loading, as Pillow rotates a TIFF itself and then drops the tag.
    return builder.from_planes(planes, converter, _exif_orientation(image))


class FrameDecoder:
    """Decodes a stream's frames, each of which is a whole image file."""

    def __init__(self) -> None:
        self._builder = PictureBuilder()

    def decode(self, data: bytes | Pixels) -> Picture:
        """Take a whole image file, or RGB pixels, which give what their PNG would."""
        if not isinstance(data, bytes):
            return decode_image(_from_pixels(np.asarray(data)), self._builder)
        format_name = image_format(data)
        if format_name is None or format_name not in FRAME_FORMATS:
            raise BadFrame("A frame must be one JPEG, PNG or WebP image.")
        try:
            with open_image(io.BytesIO(data), format_name, MAX_FRAME_PIXELS) as image:
                if image.info.get("progressive") and data.count(START_OF_SCAN) > MAX_SCANS:
                    raise BadFrame(f"A progressive JPEG may have at most {MAX_SCANS} scans.")
                return decode_image(image, self._builder)
        except DamagedImage as error:
            raise BadFrame("The image is damaged or cut off.") from error


def _exif_orientation(image: Image.Image) -> Orientation:
    try:
        return EXIF_ORIENTATIONS.get(image.getexif().get(ExifTags.Base.Orientation, 1), UPRIGHT)
    except Exception:  # Damaged EXIF raises errors of many kinds, but the picture is whole.
        return UPRIGHT


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale deep grey to 8 bits. Pillow reduces deep colour as it loads, but would clip grey."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    # 32-bit and floating-point grey have no agreed white.
    white = 65_535 if image.mode.startswith("I;16") else max(float(values.max()), 1)
    return Image.fromarray(np.rint(values.clip(0) * (255 / white)).astype(np.uint8))


def _opaque(image: Image.Image) -> Image.Image:
    """Paint transparent areas white, as a web page would show them."""
    if not image.has_transparency_data:
        return image
    layer = image.convert("RGBA")
    page = Image.new("L" if image.mode in ("L", "LA") else "RGB", image.size, "white")
    page.paste(layer, mask=layer)
    return page


def _to_video_frame(image: Image.Image, profile: bytes | None) -> av.VideoFrame:
    """Wrap the image as a frame, so that it gives exactly the planes that it would in a video."""
    if profile and image.mode in ("L", "CMYK") and (to_srgb := _icc_transform(profile, image.mode)):
        image = to_srgb.apply(image)
    rgb = image if image.mode == "RGB" else image.convert("RGB")
    return av.VideoFrame.from_numpy_buffer(np.asarray(rgb), format="rgb24")


def _is_ordinary(image: JpegImageFile) -> bool:
    """Whether the JPEG stores Y'CbCr in a usual layout, and not grey, RGB or CMYK."""
    if image.mode != "RGB" or len(image.layer) != 3 or image.info.get("adobe_transform") == 0:
        return False
    luma, *chroma = (layer[1:3] for layer in image.layer)
    names = bytes(layer[0] for layer in image.layer)
    return names != b"RGB" and luma in LUMA_SAMPLINGS and chroma == [(1, 1), (1, 1)]


def _decode_jpeg(image: JpegImageFile) -> av.VideoFrame:
    """Decode the pixels with FFmpeg, which raises if the data is damaged or cut off."""
    pixels = (image.width + PADDING_PX) * (image.height + PADDING_PX)
    # Each image gets a new decoder, so that a broken one leaves nothing behind for the next.
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.thread_count = 1
    decoder.options = {"max_pixels": str(pixels), "err_detect": "explode"}
    assert image.fp
    image.fp.seek(0)
    data = image.fp.read(MAX_HEADER_BYTES + MAX_BYTES_PER_PIXEL * pixels)
    frame, *_ = decoder.decode(av.Packet(data))
    return frame


# It is cached because all of a stream's frames bring the same profile.
@lru_cache(maxsize=8)
def _srgb_conversion(profile: bytes) -> Callable[[Pixels], Pixels] | None:
    """Return a function that converts an RGB crop to sRGB, or None if nothing needs converting."""
    if not (transform := _icc_transform(profile, "RGB")):
        return None

    def convert(rgb: Pixels) -> Pixels:
        return np.array(transform.apply(Image.fromarray(rgb)))

    largest_change = np.abs(convert(TEST_COLOURS).astype(int) - TEST_COLOURS).max()
    return convert if largest_change > ROUNDING_ERROR else None


def _icc_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    srgb = ImageCms.createProfile("sRGB")
    try:
        return ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB")
    except ImageCms.PyCMSError:
        return None


def _from_pixels(pixels: Pixels) -> Image.Image:
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
        found = f"{pixels.dtype} {pixels.shape}"
        raise BadFrame(f"A frame must be RGB, as uint8 (height, width, 3), and not {found}.")
    if pixels.size > 3 * MAX_FRAME_PIXELS:
        raise TooManyPixels(f"The picture may have at most {MAX_FRAME_PIXELS:,} pixels.")
    return Image.fromarray(pixels)
