"""Keeps a long, crowded recording within the limit on faces, so that it never fails part-way.

Frames can be counted before decoding, but faces cannot: people may join a meeting at any time.
"""

from collections.abc import Callable, Generator, Iterable

from stresslens.faces.extractor import FrameFaces
from stresslens.media.frame_skip import ROUNDING_S
from stresslens.media.recording import Frame

# No frame is dropped until the extra faces, beyond one in each frame, have used this share of the
# limit. So a brief crowd changes nothing.
FREE_SHARE = 0.2


class FaceBudget:
    def __init__(self, face_limit: int, length_s: float) -> None:
        self._face_limit = face_limit
        self._length_s = length_s
        self.lowest_fps: float | None = None  # stays None if no frame is dropped

    def scenes(
        self, frames: Iterable[Frame], extract: Callable[[Frame], FrameFaces]
    ) -> Generator[FrameFaces]:
        """Extract frames at the highest rate at which the faces now in view fit until the end."""
        spent = analysed = 0
        last_s = gap_s = 0.0
        for frame in frames:
            if gap_s and frame.t_s + ROUNDING_S < last_s + gap_s:
                self.lowest_fps = min(self.lowest_fps or 1 / gap_s, 1 / gap_s)
                continue
            yield (extracted := extract(frame))
            faces = len(extracted.people) or 1
            spent, analysed, last_s = spent + faces, analysed + 1, frame.t_s
            if spent - analysed > FREE_SHARE * self._face_limit:
                gap_s = faces * max(self._length_s - last_s, 0) / max(self._face_limit - spent, 1)
