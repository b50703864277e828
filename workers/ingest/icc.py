"""From a photo's ICC colour profile to sRGB. A profile that cannot be used is ignored."""

import io
from collections.abc import Callable
from functools import lru_cache
from itertools import product

import numpy as np
from PIL import Image, ImageCms

from models_onnx.arrays import Pixels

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
