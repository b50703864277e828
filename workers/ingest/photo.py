"""Decoding a photo with Pillow, for files and for a stream's frames alike."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO

import av
import numpy as np
from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile

from workers.errors import AnalysisError, TooManyPixels, is_system_fault
from workers.ingest.display import UPRIGHT, Display, Turn
from workers.ingest.icc import converted, rgb_conversion
from workers.ingest.jpeg import decode_jpeg, is_ordinary
from workers.ingest.picture import Picture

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
    except AnalysisError:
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
