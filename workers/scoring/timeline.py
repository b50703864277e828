"""Everyone's frames. A person has an entry only in the frames that show them."""

import sys

from workers.analysis import Moment
from workers.thinned import Thinned

# Under this key, a frame holds the entry of whoever is not in it.
NOBODY = -1


class Timeline:
    """Past either limit, it keeps every second frame, then every fourth, and so on."""

    def __init__(self, max_frames: int = sys.maxsize, face_limit: int = sys.maxsize) -> None:
        self._frames: Thinned[dict[int, Moment]] = Thinned(max_frames)
        self._face_limit = face_limit
        self._faces = 0  # at least as many as are kept
        self._last: dict[int, Moment] = {}

    @property
    def frames_added(self) -> int:
        return self._frames.count

    def add(self, moments: dict[int, Moment]) -> None:
        if self._frames.add(moments):
            self._faces += len(moments) - 1
        if self._faces > self._face_limit:
            if self._count_faces() > self._face_limit:
                self._frames.halve()
            self._faces = self._count_faces()
        self._last = moments

    def forget(self, person: int) -> None:
        """Take out a person who was in the last frame alone."""
        self._last.pop(person, None)

    def of(self, person: int) -> list[Moment]:
        return [frame.get(person, frame[NOBODY]) for frame in self._frames.items]

    def _count_faces(self) -> int:
        return sum(len(frame) - 1 for frame in self._frames.items)
