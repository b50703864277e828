"""Reads a video or a photo as timed pictures, about one for each 1/fps of its own clock."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from stresslens.errors import NotAVideo
from stresslens.media.container import check_track
from stresslens.media.frame_skip import FrameSlots
from stresslens.media.picture import Picture, Size, TimedPicture
from stresslens.media.probe import check_duration, check_end
from stresslens.media.signatures import photo_format
from stresslens.media.video import VideoFile

if TYPE_CHECKING:
    from stresslens.media.photo_file import PhotoFile


@dataclass(frozen=True)
class Frame:
    t_s: float  # since the first frame
    picture: Picture


class Recording:
    """A video or a photo. Headers are not trusted, so attributes are final only after `frames`."""

    def __init__(
        self, path: Path, fps: float, max_duration_s: float, track: int | None = None
    ) -> None:
        self._path = path
        self._slots = FrameSlots(fps)
        self._max_duration_s = max_duration_s
        self._wanted_track = track
        self.size: Size = (0, 0)
        self.start_s = self.duration_s = 0.0
        self.track, self.tracks = 0, 1
        self.damaged = False

    def frames(self) -> Generator[Frame]:
        if format_name := photo_format(self._path):
            # This is imported here because a video has no use for Pillow.
            from stresslens.media.photo_file import PhotoFile

            check_track(self._wanted_track, 1)
            yield from self._read(PhotoFile(self._path, format_name))
        else:
            yield from self._read(video := VideoFile(self._path, self._wanted_track, self._slots))
            self.start_s = video.clock.start_s or 0
            self.track, self.tracks = video.track, video.tracks

    def _read(self, source: "VideoFile | PhotoFile") -> Iterator[Frame]:
        with closing(source.frames()) as frames:
            for t_s, build in self._sampled(frames, source):
                picture = build()
                self.size = picture.size
                yield Frame(t_s, picture)
        self.duration_s, self.damaged = source.duration_s, source.damaged

    def _sampled(
        self, frames: Iterator[TimedPicture], source: "VideoFile | PhotoFile"
    ) -> Iterator[TimedPicture]:
        """Yield each slot's first frame, and any other that stays on screen for a later slot."""
        slots, last_slot, latest_s = self._slots, -1, 0.0
        unused: TimedPicture | None = None
        for t_s, build in frames:
            check_duration(t_s, self._max_duration_s)
            if slots.index(t_s) > last_slot:
                if unused and slots.fills_slot(unused[0], t_s):
                    yield unused
                last_slot, latest_s, unused = slots.index(t_s), t_s, None
                yield t_s, build
            elif t_s > latest_s:
                latest_s, unused = t_s, (t_s, build)
        if last_slot < 0:
            raise NotAVideo("The file is not a video that can be played: no frame of it decodes.")
        check_end(source.duration_s, source.frame_length_s, self._max_duration_s)
        if unused and slots.last_fills_slot(unused[0], source.duration_s, source.frame_length_s):
            yield unused


@dataclass(frozen=True)
class VideoInfo:
    """What is known of a recording once its last frame has been seen."""

    size: Size
    duration_s: float
    max_faces: int
    damaged: bool = False
    start_s: float = 0.0
    track: int = 0
    tracks: int = 1
    faces_left_out: int = 0
    lowest_fps: float | None = None  # set if frames were dropped to keep within the limit on faces
