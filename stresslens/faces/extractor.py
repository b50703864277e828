"""Gives the scorers each person's aligned face in a frame, or the reason why there is none."""

from dataclasses import dataclass, replace
from typing import Self

from stresslens.faces.alignment import Pose, aligned_colour, aligned_face, aligned_points, pose_of
from stresslens.faces.detection import Detection, is_dark
from stresslens.faces.quality import quality
from stresslens.faces.tracker import Tracker
from stresslens.media.picture import Picture, scaling
from stresslens.media.recording import Frame
from stresslens.schema import Box, NoFaceReason
from stresslens_models.arrays import Floats, Pixels
from stresslens_models.quality import QualityModel


@dataclass(frozen=True)
class AlignedFace:
    box: Box
    crop: Pixels  # grey, at the emotion model's size
    colour: Pixels
    points: Floats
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
    seen: AlignedFace | NoFaceReason


@dataclass(frozen=True)
class FrameFaces:
    t_s: float
    people: dict[int, AlignedFace | UnusableFace]
    absence: NoFaceReason  # the reason that is given for anyone who is not in `people`

    def of(self, person: int) -> Observation:
        seen = self.people.get(person, self.absence)
        return Observation(self.t_s, seen.reason if isinstance(seen, UnusableFace) else seen)


@dataclass(frozen=True)
class FaceExtractor:
    """Turns frames into aligned faces. It tracks people, so each recording needs its own."""

    tracker: Tracker
    quality: QualityModel
    size_px: int

    def __call__(self, frame: Frame) -> FrameFaces:
        picture = frame.picture
        faces = self.tracker.follow(frame)
        people = {person: self._aligned(faces[person], picture) for person in sorted(faces)}
        if people:
            return FrameFaces(frame.t_s, people, "other_face")
        if unidentified := self.tracker.unidentified:
            reason = unidentified[0].face.fault or unidentified[0].quality_problem or "other_face"
            return FrameFaces(frame.t_s, people, reason)
        thumbnail = picture.grey(scaling(picture.size[0] / 32, picture.size[1] / 32), (32, 32))
        return FrameFaces(frame.t_s, people, "too_dark" if is_dark(thumbnail) else "no_face")

    def _aligned(self, face: Detection, picture: Picture) -> AlignedFace | UnusableFace:
        if face.fault:
            return UnusableFace(_box(face, picture), face.fault)
        aligned = AlignedFace.of(face, picture, self.size_px)
        found = quality(self.quality, aligned.colour, *aligned.pose[:2])
        if isinstance(found, str):
            return UnusableFace(aligned.box, found)
        return aligned if found == 1 else replace(aligned, quality=found)


def _box(face: Detection, picture: Picture) -> Box:
    edges = zip(face.landmarks.bounds.tolist(), picture.size * 2, strict=True)
    left, top, right, bottom = (round(min(max(edge, 0), most)) for edge, most in edges)
    return left, top, right - left, bottom - top
