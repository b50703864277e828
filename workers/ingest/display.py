"""Showing a decoded frame as a player would: upright, unsquashed and in its true colours."""

from functools import lru_cache
from typing import cast

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer, Type
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from models_onnx.arrays import Floats, Pixels
from workers.ingest.colour import BT601, BT709, colours
from workers.ingest.picture import Picture, Size

PLANAR_8_BIT = {f"yuv{j}{layout}p" for j in ("", "j") for layout in (420, 422, 444)}
UNSPECIFIED = 2


class Display:
    """Turns one recording's frames into pictures.

    The first frame fixes the size. If a later one has another, it is fitted into that and centred.
    """

    def __init__(self, pixel_aspect: float = 1.0) -> None:
        self._pixel_aspect = pixel_aspect
        self._reformatter = VideoReformatter()
        self._size: Size | None = None
        self._matrix: bytes | None = None

    def show(self, frame: av.VideoFrame) -> Picture:
        # Not `frame.side_data`: that ties the frame into a cycle, and keeps it until a collection.
        side_data = SideDataContainer(frame)  # type: ignore[call-arg]
        if (matrix := side_data.get(Type.DISPLAYMATRIX)) is not None:
            self._matrix = bytes(matrix)
        stored = frame.width, frame.height
        self._size, to_stored = _placement(stored, self._pixel_aspect, self._matrix, self._size)

        transfer = frame.color_trc
        frame = self._planar(frame)
        standard = frame.colorspace
        if standard == UNSPECIFIED:
            standard = BT709 if min(frame.width, frame.height) >= 720 else BT601
        full_range = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
        y, cb, cr = (_view(plane) for plane in frame.planes)
        palette = colours(standard, full_range=full_range, transfer=transfer)
        return Picture((y, cb, cr), palette, self._size, to_stored)

    def _planar(self, frame: av.VideoFrame) -> av.VideoFrame:
        if frame.format.name in PLANAR_8_BIT:
            return frame
        if frame.format.name.startswith("yuv"):
            return self._reformatter.reformat(frame, format="yuv420p")
        return self._reformatter.reformat(
            frame,
            format="yuv444p",
            dst_colorspace=Colorspace.ITU601,
            dst_color_range=ColorRange.JPEG,
        )


@lru_cache(maxsize=256)
def _placement(
    stored: Size, pixel_aspect: float, display_matrix: bytes | None, size: Size | None
) -> tuple[Size, Floats]:
    """The displayed size, unless it is given, and the map (3, 3) from there to the stored frame."""
    turn = _quarter_turn(display_matrix) if display_matrix else np.eye(2)
    to_shown = turn @ np.diag([pixel_aspect, 1])
    shown = np.abs(to_shown @ stored)
    size = size or (max(round(shown[0]), 1), max(round(shown[1]), 1))
    linear = np.linalg.inv(to_shown * (size / shown).min())
    to_stored = np.eye(3, dtype=np.float32)
    to_stored[:2] = np.column_stack([linear, (stored - linear @ size) / 2])
    return size, to_stored


def _quarter_turn(display_matrix: bytes) -> Floats:
    """The nearest right-angle turn or mirroring, (2, 2), from stored to displayed directions."""
    linear = np.frombuffer(display_matrix, np.int32).reshape(3, 3)[:2, :2].T.astype(np.float32)
    straight = np.eye(2, dtype=np.float32)
    keep = straight if abs(linear[0, 0]) >= abs(linear[0, 1]) else straight[::-1]
    return np.where(linear < 0, -keep, keep)


def _view(plane: av.video.plane.VideoPlane) -> Pixels:
    rows = np.frombuffer(cast(bytes, plane), np.uint8).reshape(plane.height, -1)
    return rows[:, : plane.width]
