"""Turns a decoded frame into what a player would show: upright, unsquashed, in true colours."""

from fractions import Fraction
from functools import lru_cache
from typing import cast

import av
import numpy as np
from av.filter import Graph
from av.sidedata.sidedata import SideDataContainer, Type
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from stresslens.media.colour import BT601, BT709, ColourConverter, converter_for
from stresslens.media.picture import Picture, Planes, Size
from stresslens_models.arrays import Floats, Pixels

PLANAR_8_BIT = {f"yuv{j}{layout}p" for j in ("", "j") for layout in (420, 422, 444)}
UNSPECIFIED = 2
# A right-angle rotation or a mirroring, as a matrix (2, 2) from stored to displayed directions.
Orientation = tuple[int, int, int, int]
UPRIGHT: Orientation = (1, 0, 0, 1)


class PictureBuilder:
    """Turns one recording's frames into pictures.

    The first frame fixes the size. If a later one has another, it is fitted into that and centred.
    """

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self._icc_remover: Graph | None = None
        self._size: Size | None = None
        self._orientation = UPRIGHT

    def from_planes(
        self,
        planes: Planes,
        converter: ColourConverter,
        orientation: Orientation,
        pixel_aspect: float = 1.0,
    ) -> Picture:
        stored = planes[0].shape[1], planes[0].shape[0]
        self._size, to_stored = _placement(stored, pixel_aspect, orientation, self._size)
        return Picture(planes, converter, self._size, to_stored)

    def from_frame(self, frame: av.VideoFrame, pixel_aspect: float = 1.0) -> Picture:
        if matrix := self._display_matrix(frame):
            self._orientation = _nearest_orientation(matrix)
        return self.from_planes(*self.planes_of(frame), self._orientation, pixel_aspect)

    def planes_of(self, frame: av.VideoFrame) -> tuple[Planes, ColourConverter]:
        transfer = frame.color_trc
        frame = self._planar(frame)
        standard = frame.colorspace
        if standard == UNSPECIFIED:
            standard = BT709 if min(frame.width, frame.height) >= 720 else BT601
        full_range = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
        y, cb, cr = (_as_array(plane) for plane in frame.planes)
        return (y, cb, cr), converter_for(standard, full_range, transfer)

    def _display_matrix(self, frame: av.VideoFrame) -> bytes | None:
        # PyAV 18 wraps all of a frame's side data at once and frees each entry's metadata, which
        # FFmpeg then frees again, and crashes. The entry with metadata (a name) is a PNG's ICC
        # profile. So we read a second reference to the frame, from which a filter has removed it.
        if self._icc_remover is None:
            self._icc_remover = graph = Graph()
            graph.threads = 1
            source = graph.add_buffer(
                width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
            )
            remover = graph.add("sidedata", mode="delete", type="ICC_PROFILE")
            graph.link_nodes(source, remover, graph.add("buffersink")).configure()
        self._icc_remover.vpush(frame)
        # `frame.side_data` would make a reference cycle, which keeps the frame until a collection.
        side_data = SideDataContainer(self._icc_remover.vpull())  # type: ignore[call-arg]
        matrix = side_data.get(Type.DISPLAYMATRIX)
        return None if matrix is None else bytes(matrix)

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
    stored: Size, pixel_aspect: float, orientation: Orientation, size: Size | None
) -> tuple[Size, Floats]:
    """Return the displayed size, unless it is given, and its map (3, 3) to the stored frame."""
    to_shown = np.reshape(orientation, (2, 2)) @ np.diag([pixel_aspect, 1])
    shown = np.abs(to_shown @ stored)
    size = size or (max(round(shown[0]), 1), max(round(shown[1]), 1))
    linear = np.linalg.inv(to_shown * (size / shown).min())
    to_stored = np.eye(3, dtype=np.float32)
    to_stored[:2] = np.column_stack([linear, (stored - linear @ size) / 2])
    return size, to_stored


def _nearest_orientation(display_matrix: bytes) -> Orientation:
    a, c, _, b, d = np.frombuffer(display_matrix, np.int32)[:5].tolist()
    if abs(a) >= abs(b):
        return -1 if a < 0 else 1, 0, 0, -1 if d < 0 else 1
    return 0, -1 if b < 0 else 1, -1 if c < 0 else 1, 0


def _as_array(plane: av.video.plane.VideoPlane) -> Pixels:
    rows = np.frombuffer(cast(bytes, plane), np.uint8).reshape(plane.height, -1)
    return rows[:, : plane.width]
