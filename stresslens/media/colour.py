"""Converts the Y'CbCr that video stores to the full-range sRGB that the models were trained on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from stresslens_models.arrays import Floats, Pixels

# These are the code points of ITU-T H.273, which FFmpeg uses too, for matrices and HDR curves.
BT601, BT709, BT2020 = 6, 1, 9
PQ, HLG = 16, 18
RED_BLUE_WEIGHTS = {BT601: (0.299, 0.114), BT709: (0.2126, 0.0722), BT2020: (0.2627, 0.0593)}
# ITU-R BT.2408 puts diffuse white at this brightness in HDR video.
WHITE_NITS = 203


@dataclass(frozen=True)
class ColourConverter:
    matrix: Floats  # (3, 4): from Y', Cb, Cr and 1 to R'G'B'
    grey_table: Pixels  # (256,): from Y' to grey
    tone_table: Pixels | None  # (256,): from an HDR signal to an SDR one
    to_srgb: Callable[[Pixels], Pixels] | None = None  # from a photo's colour profile

    def grey(self, luma: Pixels) -> Pixels:
        return np.asarray(cv2.LUT(luma, self.grey_table), np.uint8)

    def rgb(self, planes: list[Pixels]) -> Pixels:
        rgb = np.asarray(cv2.transform(cv2.merge(planes), self.matrix), np.uint8)
        if self.tone_table is not None:
            rgb = np.asarray(cv2.LUT(rgb, self.tone_table), np.uint8)
        return self.to_srgb(rgb) if self.to_srgb else rgb


@cache
def converter_for(
    matrix: int = BT601, full_range: bool = True, transfer: int = 0
) -> ColourConverter:
    red, blue = RED_BLUE_WEIGHTS.get(matrix, RED_BLUE_WEIGHTS[BT601])
    luma = np.array([red, 1 - red - blue, blue])
    from_rgb = np.array(
        [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    )
    black, luma_span, chroma_span = (0, 255, 255) if full_range else (16, 219, 224)
    to_rgb = np.linalg.inv(from_rgb) * 255 / [luma_span, chroma_span, chroma_span]
    offset = -to_rgb @ [black, 128, 128]
    levels = np.clip(np.rint((np.arange(256) - black) * 255 / luma_span), 0, 255).astype(np.uint8)
    tone = _tone_table(transfer) if transfer in (PQ, HLG) else None
    grey = levels if tone is None else tone[levels]
    return ColourConverter(np.column_stack([to_rgb, offset]).astype(np.float32), grey, tone)


def _tone_table(transfer: int) -> Pixels:
    """Map HDR to SDR with the curves of ITU-R BT.2100, compressing highlights so none clips."""
    signal = np.linspace(0, 1, 256)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        nits = 10_000 * ratio ** (1 / 0.1593017578125)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    light = nits / WHITE_NITS
    light = np.where(light < 0.6, light, 0.6 + 0.4 * np.tanh((light - 0.6) / 0.4))
    return np.asarray(np.rint(255 * light ** (1 / 2.4)), np.uint8)
