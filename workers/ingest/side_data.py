"""Reading a frame's display matrix without crashing on its other side data.

PyAV 18 wraps all of a frame's side data at once, and frees each entry's metadata, which FFmpeg then
frees again. The entry that has metadata is a PNG's ICC profile, which carries its name. So the
matrix is read from a second reference to the frame, from which a filter has removed any profile.
"""

from fractions import Fraction

import av
from av.filter import Graph
from av.sidedata.sidedata import SideDataContainer, Type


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
