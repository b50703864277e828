"""Decoding a photo with Pillow, for files and for a stream's frames alike.

Decoding an ordinary JPEG's pixels, once Pillow has read its header.

FFmpeg gives the planes as they are stored. Pillow enlarges and interleaves them, and with undoing
that it takes 1.5 times as long on a webcam's frame, and 2.5 times on a 12-megapixel photo.

From a photo's ICC colour profile to sRGB. A profile that cannot be used is ignored.
"""

import io
import warnings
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

from stresslens.errors import StressLensError, TooManyPixels, is_system_fault
from stresslens.media.display import UPRIGHT, Display, Turn
from stresslens.media.picture import Picture
from stresslens_models.arrays import Pixels

# Room for a 108-megapixel phone photo.
MAX_PHOTO_PIXELS = 120_000_000
# By EXIF orientation.
TURNS: dict[int, Turn] = {
    2: (-1, 0, 0, 1),
    3: (-1, 0, 0, -1),
    4: (1, 0, 0, -1),
    5: (0, 1, 1, 0),
    6: (0, -1, 1, 0),
    7: (0, -1, -1, 0),
    8: (0, 1, -1, 0),
}

Image.MAX_IMAGE_PIXELS = MAX_PHOTO_PIXELS
# Pillow warns of odd metadata, about which a user can do nothing.
warnings.filterwarnings("ignore", module=r"PIL\.")


class DamagedImage(Exception):
    pass


@contextmanager
def opened(file: BinaryIO, format_name: str, max_pixels: int) -> Iterator[Image.Image]:
    """The image, not yet decoded. Any failure to open or decode it becomes `DamagedImage`."""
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


def picture_of(image: Image.Image, display: Display, *, lenient: bool = False) -> Picture:
    """Decode the image's current frame. A `lenient` decoder steps over damage in a JPEG."""
    profile = image.info.get("icc_profile")
    profile = profile if isinstance(profile, bytes) else None
    if isinstance(image, JpegImageFile) and is_ordinary(image) and not lenient:
        frame = decode_jpeg(image)
    else:
        image.load()
        frame = _as_frame(_opaque(_eight_bit(image)), profile)
        # HEIF names its HDR curve as video does.
        coding = image.info.get("nclx_profile", {})
        frame.color_trc = coding.get("transfer_characteristics", frame.color_trc)
    planes, palette = display.planes_of(frame)
    # An RGB profile is applied to each crop, as a whole photo would take far longer.
    if profile and palette.tone_table is None:
        palette = replace(palette, to_srgb=rgb_conversion(profile))
    # Only after loading, as Pillow turns a TIFF itself and then drops the tag.
    return display.place(planes, palette, _turn(image))


def _turn(image: Image.Image) -> Turn:
    try:
        return TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1), UPRIGHT)
    except Exception:  # Damaged EXIF raises as many kinds, and leaves the picture whole.
        return UPRIGHT


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow reduces deep colour as it loads, but would clip deep grey."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    # 32-bit and floating-point grey have no agreed white.
    white = 65_535 if image.mode.startswith("I;16") else max(float(values.max()), 1)
    return Image.fromarray(np.rint(values.clip(0) * (255 / white)).astype(np.uint8))


def _opaque(image: Image.Image) -> Image.Image:
    """What is transparent shows white, as on a page."""
    if not image.has_transparency_data:
        return image
    layer = image.convert("RGBA")
    page = Image.new("L" if image.mode in ("L", "LA") else "RGB", image.size, "white")
    page.paste(layer, mask=layer)
    return page


def _as_frame(image: Image.Image, profile: bytes | None) -> av.VideoFrame:
    """So that a photo gives exactly the planes that the same picture does in a video."""
    if profile and image.mode in ("L", "CMYK"):
        image = converted(image, profile)
    rgb = image if image.mode == "RGB" else image.convert("RGB")
    return av.VideoFrame.from_numpy_buffer(np.asarray(rgb), format="rgb24")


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


# A profile that moves none of these colours by more than rounding does is a copy of sRGB.
SAMPLES = np.array([list(product((0, 40, 128, 200, 255), repeat=3))], np.uint8)
ROUNDING = 2


def converted(image: Image.Image, profile: bytes) -> Image.Image:
    transform = _transform(profile, image.mode)
    return transform.apply(image) if transform else image


# A stream's frames all bring the same profile.
@lru_cache(maxsize=8)
def rgb_conversion(profile: bytes) -> Callable[[Pixels], Pixels] | None:
    """A call that converts an RGB crop, or None if nothing needs converting."""
    if not (transform := _transform(profile, "RGB")):
        return None

    def convert(rgb: Pixels) -> Pixels:
        return np.array(transform.apply(Image.fromarray(rgb)))

    return convert if np.abs(convert(SAMPLES).astype(int) - SAMPLES).max() > ROUNDING else None


def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        return ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except ImageCms.PyCMSError:
        return None
