"""Gives the scorers each person's aligned face in a frame, or the reason why there is none."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, replace
from typing import Self

from stresslens.faces.alignment import Pose, aligned_colour, aligned_face, aligned_points, pose_of
from stresslens.faces.detection import Detection, face_quality, is_dark
from stresslens.faces.tracker import Tracker
from stresslens.media.frame_skip import ROUNDING_S
from stresslens.media.picture import Picture, scaling
from stresslens.media.recording import Frame
from stresslens.schema import Box, NoFaceReason
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.quality import QualityModel

# No frame is dropped until the extra faces, beyond one in each frame, have used this share of the
# limit. So a brief crowd changes nothing.
FREE_SHARE = 0.2


@dataclass(frozen=True)
class AlignedFace:
    box: Box
    crop: Pixels  # grey, at the emotion model's size
    colour: Pixels  # RGB, 48 pixels across
    points: Floats  # the 68 iBUG landmarks (68, 2), upright, from the crop's centre, in crop widths
    pose: Pose = (0, 0, 0)
    quality: float = 1.0  # the face's weight in a score, above 0 and up to 1

    @classmethod
    def of(cls, face: Detection, picture: Picture, size_px: int) -> Self:
        square = face.square
        points = aligned_points(face.landmarks.mesh, square)
        crop, colour = aligned_face(picture, square, size_px), aligned_colour(picture, square)
        return cls(_box(face, picture), crop, colour, points, pose_of(points, square.angle_rad))


@dataclass(frozen=True)
class UnusableFace:
    """A face that is in view but cannot be scored."""

    box: Box
    reason: NoFaceReason


@dataclass(frozen=True)
class Observation:
    """One person's face in one frame, or the reason why it cannot be scored."""

    t_s: float
    face: AlignedFace | NoFaceReason


@dataclass(frozen=True)
class FrameFaces:
    t_s: float
    people: dict[int, AlignedFace | UnusableFace]
    no_face_reason: NoFaceReason  # given for anyone who is not in `people`

    def observation(self, person: int) -> Observation:
        face = self.people.get(person, self.no_face_reason)
        return Observation(self.t_s, face.reason if isinstance(face, UnusableFace) else face)


@dataclass(frozen=True)
class FaceExtractor:
    """Turns frames into aligned faces. It tracks people, so each recording needs its own."""

    tracker: Tracker
    quality: QualityModel
    size_px: int

    def __call__(self, frame: Frame) -> FrameFaces:
        picture = frame.picture
        faces = self.tracker.update(frame)
        people = {person: self._aligned(faces[person], picture) for person in sorted(faces)}
        if people:  # The reason is that of anyone who is not in this frame.
            return FrameFaces(frame.t_s, people, "other_face")
        if unidentified := self.tracker.unidentified:
            reason = unidentified[0].face.problem or unidentified[0].quality_problem or "other_face"
            return FrameFaces(frame.t_s, people, reason)
        thumbnail = picture.grey(scaling(picture.size[0] / 32, picture.size[1] / 32), (32, 32))
        return FrameFaces(frame.t_s, people, "too_dark" if is_dark(thumbnail) else "no_face")

    def _aligned(self, face: Detection, picture: Picture) -> AlignedFace | UnusableFace:
        if face.problem:
            return UnusableFace(_box(face, picture), face.problem)
        aligned = AlignedFace.of(face, picture, self.size_px)
        found = face_quality(self.quality, aligned.colour, *aligned.pose[:2])
        if isinstance(found, str):
            return UnusableFace(aligned.box, found)
        return aligned if found == 1 else replace(aligned, quality=found)


class FaceBudget:
    """Keeps a long, crowded recording within the limit on faces, so that it never fails part-way.

    Frames can be counted before decoding, but faces cannot: people may join a meeting at any time.
    """

    def __init__(self, face_limit: int, length_s: float) -> None:
        self._face_limit = face_limit
        self._length_s = length_s
        self.lowest_fps: float | None = None  # stays None if no frame is dropped

    def extract(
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


def _box(face: Detection, picture: Picture) -> Box:
    edges = zip(face.landmarks.bounds.tolist(), picture.size * 2, strict=True)
    left, top, right, bottom = (round(min(max(edge, 0), most)) for edge, most in edges)
    return left, top, right - left, bottom - top
