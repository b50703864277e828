"""Showing a decoded frame as a player would: upright, unsquashed and in its true colours.

Reading a frame's display matrix without crashing on its other side data.

PyAV 18 wraps all of a frame's side data at once, and frees each entry's metadata, which FFmpeg then
frees again. The entry that has metadata is a PNG's ICC profile, which carries its name. So the
matrix is read from a second reference to the frame, from which a filter has removed any profile.
"""

from fractions import Fraction
from functools import lru_cache
from typing import cast

import av
import numpy as np
from av.filter import Graph
from av.sidedata.sidedata import SideDataContainer, Type
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from stresslens.media.colour import BT601, BT709, Colours, colours
from stresslens.media.picture import Picture, Planes, Size
from stresslens_models.arrays import Floats, Pixels

PLANAR_8_BIT = {f"yuv{j}{layout}p" for j in ("", "j") for layout in (420, 422, 444)}
UNSPECIFIED = 2
# A right-angle turn or a mirroring: the map (2, 2) from stored to displayed directions, row by row.
Turn = tuple[int, int, int, int]
UPRIGHT: Turn = (1, 0, 0, 1)


class Display:
    """Turns one recording's frames into pictures.

    The first frame fixes the size. If a later one has another, it is fitted into that and centred.
    """

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self._matrices = MatrixReader()
        self._size: Size | None = None
        self._turn = UPRIGHT

    def place(
        self, planes: Planes, palette: Colours, turn: Turn, pixel_aspect: float = 1.0
    ) -> Picture:
        stored = planes[0].shape[1], planes[0].shape[0]
        self._size, to_stored = _placement(stored, pixel_aspect, turn, self._size)
        return Picture(planes, palette, self._size, to_stored)

    def show(self, frame: av.VideoFrame, pixel_aspect: float = 1.0) -> Picture:
        if matrix := self._matrices.read(frame):
            self._turn = _quarter_turn(matrix)
        return self.place(*self.planes_of(frame), self._turn, pixel_aspect)

    def planes_of(self, frame: av.VideoFrame) -> tuple[Planes, Colours]:
        transfer = frame.color_trc
        frame = self._planar(frame)
        standard = frame.colorspace
        if standard == UNSPECIFIED:
            standard = BT709 if min(frame.width, frame.height) >= 720 else BT601
        full_range = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
        y, cb, cr = (_view(plane) for plane in frame.planes)
        return (y, cb, cr), colours(standard, full_range=full_range, transfer=transfer)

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
    stored: Size, pixel_aspect: float, turn: Turn, size: Size | None
) -> tuple[Size, Floats]:
    """The displayed size, unless it is given, and the map (3, 3) from there to the stored frame."""
    to_shown = np.reshape(turn, (2, 2)) @ np.diag([pixel_aspect, 1])
    shown = np.abs(to_shown @ stored)
    size = size or (max(round(shown[0]), 1), max(round(shown[1]), 1))
    linear = np.linalg.inv(to_shown * (size / shown).min())
    to_stored = np.eye(3, dtype=np.float32)
    to_stored[:2] = np.column_stack([linear, (stored - linear @ size) / 2])
    return size, to_stored


def _quarter_turn(display_matrix: bytes) -> Turn:
    """The nearest to what the matrix asks for."""
    a, c, _, b, d = np.frombuffer(display_matrix, np.int32)[:5].tolist()
    if abs(a) >= abs(b):
        return -1 if a < 0 else 1, 0, 0, -1 if d < 0 else 1
    return 0, -1 if b < 0 else 1, -1 if c < 0 else 1, 0


def _view(plane: av.video.plane.VideoPlane) -> Pixels:
    rows = np.frombuffer(cast(bytes, plane), np.uint8).reshape(plane.height, -1)
    return rows[:, : plane.width]


class MatrixReader:
    """For one recording."""

    def __init__(self) -> None:
        self._graph: Graph | None = None

    def read(self, frame: av.VideoFrame) -> bytes | None:
        if self._graph is None:
            self._graph = graph = Graph()
            graph.threads = 1
            source = graph.add_buffer(
                width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
            )
            remover = graph.add("sidedata", mode="delete", type="ICC_PROFILE")
            graph.link_nodes(source, remover, graph.add("buffersink")).configure()
        self._graph.vpush(frame)
        # Not `side_data`: that ties the frame into a cycle, and keeps it until a collection.
        side_data = SideDataContainer(self._graph.vpull())  # type: ignore[call-arg]
        matrix = side_data.get(Type.DISPLAYMATRIX)
        return None if matrix is None else bytes(matrix)
