"""Aligned faces as they travel from an ingest worker to a score worker: NumPy arrays, no pickle."""

import io
from collections.abc import Iterable, Iterator

import numpy as np

from stresslens.faces.extractor import AlignedFace, FrameFaces, UnusableFace
from stresslens.limits import WINDOW_S

# About 30 MB. A window with more faces or frames than this is cut into parts.
MAX_FACES = 2400
FIELDS = ("crop", "colour", "points", "pose", "quality")


def split_into_parts(scenes: Iterable[FrameFaces]) -> Iterator[list[FrameFaces]]:
    part: list[FrameFaces] = []
    faces = 0
    for scene in scenes:
        if part and (faces >= MAX_FACES or scene.t_s // WINDOW_S != part[0].t_s // WINDOW_S):
            yield part
            part, faces = [], 0
        part.append(scene)
        faces += len(scene.people) or 1
    if part:
        yield part


def pack(part: list[FrameFaces]) -> bytes:
    seen = [(at, *each) for at, scene in enumerate(part) for each in scene.people.items()]
    faces = [face for _, _, face in seen if isinstance(face, AlignedFace)]
    np.savez(
        file := io.BytesIO(),
        allow_pickle=False,
        t_s=[scene.t_s for scene in part],
        absence=[scene.absence for scene in part],
        # The frame, the person and the box of each who is in view, and why they are unusable.
        seen=[(at, person, *face.box) for at, person, face in seen],
        fault=[face.absence if isinstance(face, UnusableFace) else "" for _, _, face in seen],
        **{name: [getattr(face, name) for face in faces] for name in FIELDS},
    )
    return file.getvalue()


def unpack(window: bytes) -> list[FrameFaces]:
    with np.load(io.BytesIO(window)) as arrays:
        times_s, absences, seen, faults = (
            arrays[name].tolist() for name in ("t_s", "absence", "seen", "fault")
        )
        *pictures, poses, qualities = (arrays[name] for name in FIELDS)
    faces = zip(*pictures, map(tuple, poses.tolist()), qualities.tolist(), strict=True)
    scenes = [FrameFaces(t_s, {}, absence) for t_s, absence in zip(times_s, absences, strict=True)]
    for (at, person, *box), fault in zip(seen, faults, strict=True):
        scenes[at].people[person] = (
            UnusableFace(tuple(box), fault) if fault else AlignedFace(tuple(box), *next(faces))
        )
    return scenes
