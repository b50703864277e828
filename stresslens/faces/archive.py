"""Packs aligned faces as NumPy arrays, without pickle, so that another worker can score them."""

import io
from collections.abc import Iterable, Iterator

import numpy as np

from stresslens.faces.extractor import AlignedFace, FrameFaces, UnusableFace
from stresslens.limits import WINDOW_S

# This many faces take about 30 MB. A window with more faces or frames is cut into parts.
MAX_PART_FACES = 2400
FIELDS = ("crop", "colour", "points", "pose", "quality")


def split_into_parts(frames: Iterable[FrameFaces]) -> Iterator[list[FrameFaces]]:
    part: list[FrameFaces] = []
    faces = 0
    for frame in frames:
        if part and (faces >= MAX_PART_FACES or frame.t_s // WINDOW_S != part[0].t_s // WINDOW_S):
            yield part
            part, faces = [], 0
        part.append(frame)
        faces += len(frame.people) or 1
    if part:
        yield part


def pack(part: list[FrameFaces]) -> bytes:
    seen = [(index, *each) for index, frame in enumerate(part) for each in frame.people.items()]
    faces = [face for _, _, face in seen if isinstance(face, AlignedFace)]
    np.savez(
        file := io.BytesIO(),
        allow_pickle=False,
        t_s=[frame.t_s for frame in part],
        absence=[frame.no_face_reason for frame in part],
        # Everyone in view has a row of frame, person and box, and a reason if they are unusable.
        seen=[(index, person, *face.box) for index, person, face in seen],
        fault=[face.reason if isinstance(face, UnusableFace) else "" for _, _, face in seen],
        **{name: [getattr(face, name) for face in faces] for name in FIELDS},
    )
    return file.getvalue()


def unpack(data: bytes) -> list[FrameFaces]:
    with np.load(io.BytesIO(data)) as arrays:
        times_s, absences = arrays["t_s"].tolist(), arrays["absence"].tolist()
        seen, reasons = arrays["seen"].tolist(), arrays["fault"].tolist()
        *pictures, poses, qualities = (arrays[name] for name in FIELDS)
    faces = zip(*pictures, map(tuple, poses.tolist()), qualities.tolist(), strict=True)
    frames = [FrameFaces(t_s, {}, absence) for t_s, absence in zip(times_s, absences, strict=True)]
    for (index, person, *box), reason in zip(seen, reasons, strict=True):
        frames[index].people[person] = (
            UnusableFace(tuple(box), reason) if reason else AlignedFace(tuple(box), *next(faces))
        )
    return frames
