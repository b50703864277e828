"""What one frame gives the scorers: each person's aligned face, or why there is none."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from models_onnx.arrays import Floats, Pixels
from models_onnx.quality import QualityModel
from workers.ingest.alignment import aligned_colour, aligned_face, aligned_points
from workers.ingest.decode import Frame
from workers.ingest.picture import Picture, scaling
from workers.ingest.pose import Pose, pose_of
from workers.ingest.quality import Flaw, quality
from workers.ingest.sighting import Fault, Sighting, is_dark
from workers.ingest.tracker import Tracker

Absence = Literal["no_face", "other_face", Fault, Flaw]
Box = tuple[int, int, int, int]  # left, top, width, height


@dataclass(frozen=True)
class AlignedFace:
    box: Box
    crop: Pixels  # grey, at the emotion model's size
    colour: Pixels
    points: Floats
    pose: Pose = (0, 0, 0)
    quality: float = 1.0  # how much it counts, above 0

    @classmethod
    def of(cls, face: Sighting, picture: Picture, size_px: int) -> Self:
        points = aligned_points(face.landmarks.mesh, face.square)
        return cls(
            _box(face, picture),
            aligned_face(picture, face.square, size_px),
            aligned_colour(picture, face.square),
            points,
            pose_of(points, face.square.angle_rad),
        )


@dataclass(frozen=True)
class Unusable:
    """Someone who is in view, and cannot be scored."""

    box: Box
    absence: Absence


@dataclass(frozen=True)
class Observation:
    """One person, in one frame."""

    t_s: float
    seen: AlignedFace | Absence


@dataclass(frozen=True)
class Scene:
    t_s: float
    people: dict[int, AlignedFace | Unusable]
    absence: Absence  # of whoever is not in it

    def of(self, person: int) -> Observation:
        seen = self.people.get(person, self.absence)
        return Observation(self.t_s, seen.absence if isinstance(seen, Unusable) else seen)


@dataclass(frozen=True)
class Observer:
    """For one recording."""

    tracker: Tracker
    quality: QualityModel
    size_px: int

    def __call__(self, frame: Frame) -> Scene:
        picture = frame.picture
        faces = self.tracker.follow(frame)
        people = {person: self._aligned(faces[person], picture) for person in sorted(faces)}
        if people:
            return Scene(frame.t_s, people, "other_face")
        if unidentified := self.tracker.unidentified:
            first = unidentified[0]
            return Scene(frame.t_s, people, first.face.fault or first.flaw or "other_face")
        thumbnail = picture.grey(scaling(picture.size[0] / 32, picture.size[1] / 32), (32, 32))
        return Scene(frame.t_s, people, "too_dark" if is_dark(thumbnail) else "no_face")

    def _aligned(self, face: Sighting, picture: Picture) -> AlignedFace | Unusable:
        if face.fault:
            return Unusable(_box(face, picture), face.fault)
        aligned = AlignedFace.of(face, picture, self.size_px)
        found = quality(self.quality, aligned.colour, *aligned.pose[:2])
        if isinstance(found, str):
            return Unusable(aligned.box, found)
        return aligned if found == 1 else replace(aligned, quality=found)


def _box(face: Sighting, picture: Picture) -> Box:
    edges = zip(face.landmarks.bounds.tolist(), picture.size * 2, strict=True)
    left, top, right, bottom = (round(min(max(edge, 0), most)) for edge, most in edges)
    return left, top, right - left, bottom - top
