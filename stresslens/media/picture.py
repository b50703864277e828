"""A decoded frame that is never converted whole: callers sample the part that they need.

So rotation, mirroring, non-square pixels and resolution all come down to one affine map, and a
4K frame costs what a small one does. Coordinates are those of the picture as displayed, and
continuous: pixel (0, 0) covers the square from (0, 0) to (1, 1).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from stresslens.media.colour import ColourConverter, converter_for
from stresslens_models.arrays import Floats, Pixels

Size = tuple[int, int]  # width, height
Planes = tuple[Pixels, Pixels, Pixels]  # Y', Cb and Cr, each at its own resolution
# A frame's time, and a function that builds its picture, so that only analysed frames pay for that.
TimedPicture = tuple[float, Callable[[], "Picture"]]


@dataclass(frozen=True)
class Picture:
    planes: Planes
    converter: ColourConverter
    size: Size
    to_stored: Floats  # (3, 3): from displayed coordinates to those of the Y' plane

    @classmethod
    def of(cls, image: Pixels) -> Self:
        """Wrap a grey (h, w) or RGB (h, w, 3) array."""
        if image.ndim == 2:
            neutral = np.full((1, 1), 128, np.uint8)
            planes = (image, neutral, neutral)
        else:
            channels = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb))
            y, cr, cb = (np.asarray(channel, np.uint8) for channel in channels)
            planes = (y, cb, cr)
        return cls(planes, converter_for(), (image.shape[1], len(image)), scaling(1, 1))

    def grey(self, to_picture: Floats, size: Size, oversample: int = 1) -> Pixels:
        """Return a crop of `size`. `to_picture` (3, 3) maps its coordinates to the picture's.

        Each of its pixels is the mean of `oversample` squared samples. Past the picture's edge,
        the edge repeats.
        """
        if self.converter.to_srgb:
            rgb = self.rgb(to_picture, size, oversample)
            return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)
        luma = _sample(self.planes[0], self.to_stored @ to_picture, size, oversample)
        return self.converter.grey(luma)

    def rgb(self, to_picture: Floats, size: Size, oversample: int = 1) -> Pixels:
        luma, cb, cr = self.planes
        to_luma = self.to_stored @ to_picture
        to_chroma = scaling(cb.shape[1] / luma.shape[1], cb.shape[0] / luma.shape[0]) @ to_luma
        chroma = [_sample(plane, to_chroma, size, 1) for plane in (cb, cr)]
        return self.converter.rgb([_sample(luma, to_luma, size, oversample), *chroma])


def scaling(x: float, y: float) -> Floats:
    return np.array([[x, 0, 0], [0, y, 0], [0, 0, 1]], np.float32)


def _sample(plane: Pixels, to_plane: Floats, size: Size, oversample: int) -> Pixels:
    matrix = to_plane[:2].copy()
    matrix[:, :2] /= oversample
    # OpenCV puts whole coordinates at pixel centres.
    matrix[:, 2] += 0.5 * (matrix[:, 0] + matrix[:, 1]) - 0.5
    crop = cv2.warpAffine(
        plane,
        matrix,
        (size[0] * oversample, size[1] * oversample),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    if oversample > 1:
        crop = cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
    return np.asarray(crop, np.uint8)
